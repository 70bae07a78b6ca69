"use strict";

const $ = (id) => document.getElementById(id);

/** Children that are strings become text nodes: nothing here ever parses markup. */
function el(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const { style = {}, ...rest } = properties;
  const node = Object.assign(document.createElement(name), rest);
  node.classList.add(...classes);
  Object.assign(node.style, style);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

const signed = (value, digits) => (value < 0 ? "−" : value > 0 ? "+" : "") + Math.abs(value).toFixed(digits);
