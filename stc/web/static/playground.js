"use strict";

const CONTROLS = ["k", "noise", "topic", "seed"];
const systems = new Map();
const ratings = new Map(); // those given since the page was loaded, by post and reply
let server = null;
// All that the page shows, kept after the # in its address. `turns` are [text, whether the user wrote it], and end
// with the user's latest. `pick` is the reply that the user chose to go on from.
let state = null;
let best = null; // the first system's best reply, from which a chat goes on if nothing is picked
let asking = 0;

const answer = () => state.pick ?? best;
const noise = () => (Number($("noise").value) < 0 ? null : Number($("noise").value));

function restore() {
  const liked = [server.default, "R2", "G1", "dawnet", ...systems.keys()].filter((name) => systems.has(name));
  const fresh = { chat: false, turns: [], pick: null, explain: true, k: "5", noise: "-0.1", topic: "", seed: "0" };
  state = { ...fresh, systems: [] };
  try {
    const saved = { ...state, ...JSON.parse(decodeURIComponent(location.hash.slice(1))) };
    const turns = saved.turns.map(([text, mine]) => [String(text), Boolean(mine)]);
    state = { ...saved, turns, pick: saved.pick && String(saved.pick), systems: saved.systems.filter((name) => systems.has(name)) };
  } catch {
    // No state, or a broken one: start afresh.
  }
  if (!state.systems.length) state.systems = [...new Set(liked)].slice(0, 3);
  for (const name of CONTROLS) {
    $(name).value = state[name];
    if ($(name).selectedIndex < 0) $(name).value = fresh[name];
  }
  $("explain").checked = state.explain;
  $(state.chat ? "chatting" : "posting").checked = true;
  $("text").value = state.chat ? "" : (state.turns[0]?.[0] ?? "");
  ask();
}

/** A new turn or mode is a step that Back undoes; a setting is not. */
function change(changes, isStep = false) {
  Object.assign(state, changes);
  history[isStep ? "pushState" : "replaceState"](null, "", `#${encodeURIComponent(JSON.stringify(state))}`);
}

function say(text) {
  const length = [...text].length, most = server.limits.text;
  $("alert").textContent = !text ? "Write something first."
    : length > most ? `That has ${length.toLocaleString("en")} characters, and the limit is ${most.toLocaleString("en")}.` : "";
  if ($("alert").textContent) return;
  let before = state.chat ? state.turns : [];
  if (state.chat && answer() !== null) before = [...before, [answer(), false]];
  else if (before.at(-1)?.[0] === text) before = before.slice(0, -1); // said again, as it got no reply
  change({ turns: [...before, [text, true]].slice(-server.limits.turns), pick: null }, true);
  $("text").value = state.chat ? "" : text;
  ask();
}

/** Each column fills as its system answers. Answers to an earlier question are dropped. */
function ask() {
  const question = ++asking, context = state.turns.map(([text]) => text);
  const options = { k: Number($("k").value), noise: noise(), seed: Number($("seed").value), explain: state.explain };
  if ($("topic").value) options.topic = Number($("topic").value);
  best = null;
  drawControls();
  const before = new Map([...$("columns").children].map((column) => [column.id, column]));
  $("columns").replaceChildren(...(context.length ? state.systems : []).map((system) => {
    const column = before.get(`system-${system}`) ?? el("section.card", { id: `system-${system}` }, heading(system, "…"));
    const started = performance.now();
    const fill = (...content) => {
      if (question !== asking) return;
      column.replaceChildren(...heading(system, `${Math.round(performance.now() - started)} ms`), el("div", {}, content));
      column.ariaBusy = "false";
      drawThread();
    };
    column.ariaBusy = "true";
    callJson("reply", { context, system, ...options })
      .then(({ replies, reason, withheld }) => {
        if (question === asking && system === state.systems[0]) best = replies[0]?.text ?? null;
        const why = reason && el("p.reason", {}, replies.length ? reason : `No reply. ${reason}`);
        fill(why, replyList(replies, context, system), withheldNote(withheld));
      })
      .catch((error) => fill(el("p.alert", {}, error.message, " ", el("button", { onclick: ask }, "Retry"))));
    return column;
  }));
  drawThread();
}

function drawControls() {
  const chosen = state.systems.map((name) => systems.get(name));
  for (const button of $("systems").children) button.ariaPressed = state.systems.includes(button.textContent);
  for (const name of ["noise", "topic"]) $(name).parentElement.hidden = !chosen.some(({ steered }) => steered);
  $("seed").parentElement.hidden = !chosen.some(({ seeded }) => seeded);
  $("text").placeholder = state.chat ? "Say something…" : "Write a post…";
  $("examples").hidden = state.turns.length > 0;
  showNoise();
}

const showNoise = () => ($("noise-value").value = $("noise").ariaValueText = noise()?.toFixed(1) ?? "default");

function drawThread() {
  const turns = answer() === null ? state.turns : [...state.turns, [answer(), false]];
  $("thread").hidden = $("reset").hidden = !state.chat || !turns.length;
  $("thread").replaceChildren(...turns.map(([text, mine]) => el(mine ? "p.bubble.mine" : "p.bubble", { dir: "auto" }, text)));
  if (state.pick !== null) $("thread").lastChild.classList.add("picked");
  $("thread").scrollTop = $("thread").scrollHeight;
  for (const button of document.querySelectorAll(".use")) button.ariaPressed = button.value === state.pick;
}

function heading(name, note) {
  let { description, screened, steered } = systems.get(name);
  if (steered && noise() !== null) description = description.replace(/(noise N\([^,]+, )[^)]+/, `$1${noise()}`);
  if (steered && $("topic").value) description = description.replace(/with .* and noise/, `with topic ${$("topic").value} and noise`);
  if (!screened) description += " Unscreened: its replies may be abusive or tactless.";
  return [el("h2", {}, name, el("small", {}, note)), el("p.about", {}, description)];
}

function replyList(replies, context, system) {
  const why = explanations(replies);
  return el("ol", {}, replies.map(({ text, score, id, source, confidence }, rank) => {
    const tag = { retrieved: score.toFixed(2), generated: `generated ${score.toFixed(2)}`, fallback: "fallback" }[source];
    const use = () => {
      change({ pick: state.pick === text ? null : text });
      drawThread();
    };
    return el(`li.${source}`, {},
      el("div.reply", {}, el("p", { dir: "auto" }, text)),
      el("div.marks", {},
        confidence !== null && el("span.tag.confidence", { title: "The chance that this reply is acceptable" }, `${Math.round(100 * confidence)}% sure`),
        el("span.tag", { title: id ?? source }, tag),
        state.chat && el("button.use", { title: "Go on from this reply", value: text, onclick: use }, "Use"),
        server.feedback && source !== "fallback" && thumbs({ context, reply: text, system })),
      why[rank]);
  }));
}

/** A reply that is thumbed down stays in view until the next question, so that a slip can be taken back. */
function thumbs(about) {
  const key = JSON.stringify([about.context.at(-1), about.reply]);
  const buttons = [["up", "Good reply"], ["down", "Bad reply"]].map(([value, title]) =>
    el("button", { value, title, ariaLabel: title, ariaPressed: ratings.get(key) === value, onclick: () => reporting(() => rate(value)) }));
  async function rate(value) {
    const rating = ratings.get(key) === value ? null : value;
    await call("feedback", { ...about, rating });
    ratings.set(key, rating);
    for (const button of buttons) button.ariaPressed = button.value === rating;
  }
  return el("span.thumbs", {}, buttons);
}

function toggleSystem(name) {
  const others = state.systems.filter((other) => other !== name);
  if (!others.length) return;
  change({ systems: state.systems.includes(name) ? others : [...others, name] });
  ask();
}

function startOver() {
  change({ chat: $("chatting").checked, turns: [], pick: null }, true);
  $("text").value = "";
  ask();
}

async function start() {
  server = await callJson("systems");
  for (const system of server.systems) systems.set(system.name, system);
  const topics = server.systems.some(({ steered }) => steered) ? await callJson("topics") : [];
  $("topic").append(...topics.map((words, at) => el("option", { value: at }, `${at}: ${words.join(" ")}`)));
  $("systems").append(...server.systems.map(({ name, description }) =>
    el("button", { type: "button", title: description, onclick: () => toggleSystem(name) }, name)));
  $("examples").append(
    el("p.muted", {}, `Write a post to see what each system replies${server.examples.length ? ", or try one of these." : "."}`),
    ...server.examples.map((post) => el("button", { onclick: () => say(post) }, post)));
  $("noise").oninput = showNoise;
  $("settings").onchange = () => {
    if (!$("seed").reportValidity()) return;
    change({ ...Object.fromEntries(CONTROLS.map((name) => [name, $(name).value])), explain: $("explain").checked });
    ask();
  };
  $("mode").onchange = $("reset").onclick = startOver;
  addEventListener("popstate", restore);
  const typed = $("text").value;
  restore();
  $("text").value = typed || $("text").value;
  $("mode").inert = $("settings").inert = false; // any sooner, restore() would have undone the choice
}

const started = reporting(start);
$("composer").onsubmit = async (event) => {
  event.preventDefault();
  await started;
  if (state) say($("text").value.trim().toWellFormed());
};
