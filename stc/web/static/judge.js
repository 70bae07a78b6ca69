"use strict";

const MODES = {
  graded: {
    title: "Graded",
    choices: [
      { label: "0", keys: ["0"], name: "L0 · Bad", rule: "not fluent, or not coherent" },
      { label: "1", keys: ["1"], name: "L1 · Fair", rule: "fluent and coherent, but not self-sufficient or not substantial" },
      { label: "2", keys: ["2"], name: "L2 · Good", rule: "all four criteria hold" },
    ],
    criteria: {
      Fluent: "It reads as natural language.",
      Coherent: "It follows from the post, in logic and in topic.",
      "Self-sufficient": "It can be judged suitable from the post alone.",
      Substantial: "It tells the post's author something new.",
    },
  },
  pairwise: {
    title: "Pairwise",
    choices: [
      { label: "A", keys: ["1", "a", "arrowleft"], name: "A is better", rule: "or ←" },
      { label: "tie", keys: ["0", "t", "="], name: "Tie", rule: "equally good, or equally bad" },
      { label: "B", keys: ["2", "b", "arrowright"], name: "B is better", rule: "or →" },
    ],
    criteria: {
      Relevance: "It speaks to what was said.",
      "Logical consistency": "It contradicts neither the chat nor itself.",
      Fluency: "It reads as natural language.",
      Informativeness: "It says more than a stock phrase would.",
    },
  },
};

// A tab keeps its own assessor, so that two can share a browser; a new tab starts as the last one.
const seat = { assessor: sessionStorage.getItem("assessor") ?? localStorage.getItem("assessor"), mode: null };
let item = null;
let saving = false;

/** The page moves on only once the server has the label on disk; keys pressed meanwhile are not for an unseen item. */
async function step(path, judgment = {}) {
  if (saving) return;
  saving = true;
  await reporting(async () => show(await callJson(path, { ...seat, ...judgment })));
  saving = false;
}

const judge = (label) => item && step("api/judge", { item: item.key, label });

function show(state) {
  const sameContext = JSON.stringify(item?.context) === JSON.stringify(state.item?.context);
  item = state.item;
  $("name").blur(); // a hidden field keeps the focus until the next frame, and would swallow the first key
  $("welcome").hidden = true;
  $("desk").hidden = $("menu").hidden = false;
  $("question").hidden = !item;
  $("finished").hidden = $("results").hidden = Boolean(item);
  $("who").textContent = seat.assessor;
  for (const storage of [sessionStorage, localStorage]) storage.setItem("assessor", seat.assessor);
  Object.assign($("bar"), { max: state.total, value: state.judged });
  $("count").textContent = `${state.judged} of ${state.total}`;
  $("undo").disabled = state.last === null;
  $("undo").firstChild.data = state.last === null ? "Undo " : `Undo ${seat.mode === "graded" ? "L" : ""}${state.last} `;
  if (!item) return reporting(showResults);
  $("context-title").textContent = item.context.length > 1 ? "Chat so far" : "Post";
  $("new-post").hidden = sameContext || seat.mode === "pairwise";
  $("context").replaceChildren(...bubbles(item.context, item.context.length));
  $("replies").replaceChildren(...item.replies.map((reply, at) =>
    el("div", {}, el("h3", {}, item.replies.length > 1 ? `Reply ${"AB"[at]}` : "Reply"), el("p", { dir: "auto" }, reply))));
}

function setMode(mode) {
  sessionStorage.setItem("mode", (seat.mode = mode));
  item = null;
  const { choices, criteria } = MODES[mode];
  $("choices").replaceChildren(...choices.map(({ label, keys, name, rule }) =>
    el(`button.label-${label}`, { onclick: () => judge(label) }, el("kbd", {}, keys[0]), el("b", {}, name), el("small", {}, rule))));
  $("criteria").replaceChildren(...Object.entries(criteria).map(([name, meaning]) =>
    el("div", {}, el("dt", {}, name), el("dd", {}, meaning))));
}

async function showResults() {
  const tables = await callJson("api/summary");
  const row = (tag, cells, texts) => el("tr", {}, cells.map((cell, at) => el(at < texts ? tag : `${tag}.number`, {}, cell)));
  $("tables").replaceChildren(...tables.flatMap(({ title, header, rows, text_columns: texts }) => [
    el("h2", {}, title),
    el("div.card.scroll", { tabIndex: 0 },
      el("table", {}, el("thead", {}, row("th", header, texts)), el("tbody", {}, rows.map((cells) => row("td", cells, texts))))),
  ]));
  if (!tables.length) $("tables").append(el("p.muted", {}, "Nothing is judged yet."));
  const graders = (tables[0]?.rows ?? []).filter(([, mode]) => mode === "graded").map(([name]) => name);
  const together = [new Option("The median of all assessors", ""), new Option("Their sum, with matching gains", "summed=true")];
  $("whose").replaceChildren(
    ...(graders.length > 1 ? together : []),
    ...graders.map((assessor) => new Option(`${assessor}'s labels`, new URLSearchParams({ assessor }))));
  $("export").hidden = !graders.length;
  $("results").hidden = false;
}

function askName() {
  $("desk").hidden = $("menu").hidden = $("results").hidden = true;
  $("welcome").hidden = false;
  $("name").focus();
}

async function start() {
  const { modes, assessors } = await callJson("api/pool");
  const names = Object.keys(modes);
  setMode(names.find((mode) => mode === sessionStorage.getItem("mode")) ?? names[0]);
  $("assessors").append(...assessors.map((name) => new Option(name)));
  $("modes").hidden = names.length < 2;
  $("modes").append(...names.map((mode) =>
    el("label", {}, el("input", { type: "radio", name: "mode", value: mode, checked: mode === seat.mode }), MODES[mode].title)));
  if (seat.assessor) show(await callJson("api/next", seat));
  else askName();
}

$("welcome").onsubmit = (event) => {
  event.preventDefault();
  seat.assessor = $("name").value.trim();
  step("api/next");
};
$("modes").onchange = ({ target }) => {
  setMode(target.value);
  target.blur();
  step("api/next");
};
$("export").onsubmit = (event) => {
  event.preventDefault();
  reporting(async () => {
    const href = URL.createObjectURL(await (await call(`api/qrels?${$("whose").value}`)).blob());
    el("a", { href, download: "qrels.txt" }).click();
  });
};
$("who").onclick = askName;
$("undo").onclick = () => step("api/undo");
$("show-results").onclick = () => reporting(showResults).then(() => $("results").scrollIntoView());
document.onkeydown = (event) => {
  const typing = event.target.matches("input, select");
  if (typing || $("desk").hidden || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const choice = MODES[seat.mode].choices.find(({ keys }) => keys.includes(key));
  if (choice) judge(choice.label);
  else if (key === "u" || key === "backspace") $("undo").click();
  else return;
  event.preventDefault();
};
reporting(start);
