"use strict";

const FEATURES_SHOWN = 4;
const DETAIL_NAMES = { from: "found in", post: "replied to", features: "ranked by" };
const descriptions = new Map();
let chosen = []; // in a chat, the first one's best reply is the next turn
let turns = []; // ends with the user's latest
let answer = null; // the reply to it that the chat goes on from
let maxTurns = Infinity;
let asking = 0;

const chatting = () => $("chatting").checked;
const noise = () => (Number($("noise").value) < 0 ? null : Number($("noise").value));

function say(text) {
  turns = [...(chatting() ? turns : []), ...(chatting() && answer ? [answer] : []), text].slice(-maxTurns);
  $("text").value = chatting() ? "" : text;
  ask();
}

/** Each column fills as its system answers. Answers to an earlier question are dropped. */
function ask() {
  const question = ++asking;
  answer = null;
  drawThread();
  $("examples").hidden = turns.length > 0;
  const before = new Map([...$("columns").children].map((column) => [column.id, column]));
  $("columns").replaceChildren(...(turns.length ? chosen : []).map((system) => {
    const column = before.get(`system-${system}`) ?? el("section.card", { id: `system-${system}` }, heading(system, "…"));
    const started = performance.now();
    const fill = (content) => {
      if (question !== asking) return;
      column.replaceChildren(...heading(system, `${Math.round(performance.now() - started)} ms`), content);
      column.ariaBusy = "false";
    };
    column.ariaBusy = "true";
    callJson("reply", { context: turns, system, k: Number($("k").value), noise: noise(), explain: $("explain").checked })
      .then(({ replies }) => {
        if (question === asking && system === chosen[0] && replies.length) goOnFrom(replies[0].text);
        fill(replies.length ? replyList(replies) : el("p.muted", {}, "No reply: nothing in the corpus matches."));
      })
      .catch((error) => fill(el("p.alert", {}, error.message)));
    return column;
  }));
}

function goOnFrom(text) {
  answer = text;
  drawThread();
}

function drawThread() {
  $("thread").hidden = $("reset").hidden = !chatting() || !turns.length;
  $("thread").replaceChildren(...bubbles(answer ? [...turns, answer] : turns, turns.length - 1));
  $("thread").scrollTop = $("thread").scrollHeight;
}

const heading = (system, note) => [el("h2", {}, system, el("small", {}, note)), el("p.about", {}, descriptions.get(system))];

function replyList(replies) {
  const weights = replies.flatMap(({ details }) => Object.values(details?.features ?? {}));
  const widest = Math.max(1e-9, ...weights.map(Math.abs));
  // The topic and the predicted keywords are mostly the same all down a list, so they are told when they change.
  const isNews = (rank) => ([name, value]) =>
    !/^(topic|predicted)/.test(name) || JSON.stringify(value) !== JSON.stringify(replies[rank - 1]?.details?.[name]);
  return el("ol", {}, replies.map(({ text, score, id, source, details }, rank) =>
    el(`li.${source}`, {},
      el("div.reply", {},
        el("p", { dir: "auto" }, text),
        chatting() && el("button", { title: "Go on from this reply", onclick: () => goOnFrom(text) }, "Use"),
        el("span.tag", { title: id ?? source }, `${source === "generated" ? "generated " : ""}${score.toFixed(2)}`)),
      details && el("dl.why", {},
        Object.entries(details).filter(isNews(rank)).flatMap(([name, value]) => detail(name, value, widest))))));
}

function detail(name, value, widest) {
  const entries = value && typeof value === "object" ? Object.entries(value) : null;
  if (value === null || value === "" || entries?.length === 0) return [];
  let shown = String(value);
  if (name === "features") shown = featureBars(entries, widest);
  else if (name === "from") shown = value.join(", ");
  else if (Array.isArray(value)) shown = value.map((word) => el("span.tag", {}, String(word)));
  else if (entries) shown = entries.map(([word, weight]) => el("span.tag", {}, `${word} ${weight.toFixed?.(2) ?? weight}`));
  return [el("dt", {}, DETAIL_NAMES[name] ?? name.replaceAll("_", " ")), el("dd", {}, shown)];
}

function featureBars(features, widest) {
  const strongest = features.sort((a, b) => Math.abs(b[1]) - Math.abs(a[1])).slice(0, FEATURES_SHOWN);
  return el("div.features", {}, strongest.flatMap(([name, weight]) => [
    el("span", {}, name.replaceAll("_", " ")),
    el(weight < 0 ? "i.negative" : "i", { style: { width: `${(100 * Math.abs(weight)) / widest}%` } }),
    el("span", {}, signed(weight, 2)),
  ]));
}

function systemButton(name) {
  const button = el("button", { type: "button", title: descriptions.get(name), ariaPressed: chosen.includes(name) }, name);
  button.onclick = () => {
    if (chosen.length === 1 && chosen[0] === name) return;
    chosen = chosen.includes(name) ? chosen.filter((other) => other !== name) : [...chosen, name];
    button.ariaPressed = chosen.includes(name);
    ask();
  };
  return button;
}

function startOver() {
  turns = [];
  Object.assign($("text"), { value: "", placeholder: chatting() ? "Say something…" : "Write a post…" });
  ask();
}

async function start() {
  const server = await callJson("systems");
  for (const { name, description, screened } of server.systems) {
    descriptions.set(name, screened ? description : `${description} Unscreened: its replies may be abusive or tactless.`);
  }
  const liked = [server.default, "R2", "G1", "dawnet", ...descriptions.keys()];
  chosen = [...new Set(liked.filter((name) => descriptions.has(name)))].slice(0, 3);
  maxTurns = server.limits.turns;
  $("text").maxLength = server.limits.text;
  $("systems").append(...[...descriptions.keys()].map(systemButton));
  $("examples").append(
    el("p.muted", {}, `Write a post to see what each system replies${server.examples.length ? ", or try one of these." : "."}`),
    ...server.examples.map((post) => el("button", { onclick: () => say(post) }, post)));
  ask();
}

$("composer").onsubmit = (event) => {
  event.preventDefault();
  if ($("text").value.trim()) say($("text").value.trim());
};
$("noise").oninput = () => ($("noise-value").value = $("noise").ariaValueText = noise()?.toFixed(1) ?? "default");
$("settings").onchange = ask;
$("mode").onchange = $("reset").onclick = startOver;
reporting(start);
