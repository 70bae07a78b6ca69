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

const PATIENCE_MS = 8000;
const SETTLING_MS = 400; // a tap this soon after an item appears was meant for the one before

// A tab keeps its own assessor, so that two can share a browser; a new tab starts as the last one.
let seat = { assessor: sessionStorage.getItem("assessor") ?? localStorage.getItem("assessor"), mode: null };
let state = null; // the server's last answer: the item, its buttons and the counts are all drawn from it
let given = []; // this tab's labels, which it undoes before any that another browser gave under the same name
let busy = false;
let serial = 0;
let settling = null;
const tab = String(Math.random());

const post = (path, body) => callJson(path, body, { timeout: PATIENCE_MS });
const labelName = (label) => (state.mode === "graded" ? `L${label}` : label);
const lastLabel = () => given.at(-1) ?? state.last;

function setStatus(text, retry) {
  $("status").hidden = !text;
  $("status").classList.toggle("failed", Boolean(retry));
  $("status-text").textContent = text;
  Object.assign($("retry"), { hidden: !retry, onclick: retry });
}

/** One call at a time. The page moves on only once the server has answered, and any call is safe to repeat. */
async function attempt([doing, failed], action) {
  if (busy) return;
  busy = true;
  setStatus(doing);
  try {
    await action();
    setStatus("");
  } catch (error) {
    setStatus(`${failed} ${error.message}`, () => attempt([doing, failed], action));
  }
  busy = false;
}
const load = (action) => attempt(["Loading…", "Not loaded."], action);

function save(path, judgment, then) {
  return attempt(["Saving…", "Not saved."], async () => {
    const next = await post(path, { ...seat, ...judgment, tab, serial: ++serial });
    then();
    show(next);
  });
}

function judge(label) {
  const { key, label: previous, replies } = state.item;
  const judgment = { item: key, label, previous, replies };
  save("api/judge", { item: key, label }, () => given.push(judgment));
}

function undo() {
  const { item, label, previous } = lastLabel();
  save("api/undo", { item, label, previous }, () => given.pop());
}

async function sit(wanted) {
  const next = await post("api/next", wanted);
  if (wanted.assessor !== seat.assessor) given = [];
  seat.assessor = wanted.assessor;
  for (const storage of [sessionStorage, localStorage]) storage.setItem("assessor", seat.assessor);
  show(next);
}

function showView(name) {
  for (const view of ["welcome", "desk", "labels"]) $(view).hidden = view !== name;
  $("menu").hidden = name === "welcome";
}

function show(next) {
  const newContext = JSON.stringify(state?.item?.context) !== JSON.stringify(next.item?.context);
  state = next;
  if (state.mode !== seat.mode) given = [];
  sessionStorage.setItem("mode", (seat.mode = state.mode));
  $("name").blur(); // a hidden field keeps the focus until the next frame, and would swallow the first key
  showView("desk");
  showProgress();
  $("finished").hidden = !($("question").hidden = !state.item || state.ended);
  if ($("question").hidden) return showFinished();
  showItem(state.item, newContext);
  for (const part of [$("choices"), $("undo")]) part.ariaDisabled = "true";
  clearTimeout(settling);
  settling = setTimeout(() => ($("choices").ariaDisabled = $("undo").ariaDisabled = null), SETTLING_MS);
}

function showProgress() {
  const judged = state.total - (state.left[state.mode] ?? 0);
  const modes = Object.keys(state.left);
  const last = lastLabel();
  $("who").textContent = seat.assessor;
  $("modes").hidden = modes.length < 2;
  $("modes").replaceChildren(...modes.map((mode) =>
    el("label", {}, el("input", { type: "radio", name: "mode", value: mode, checked: mode === state.mode }), MODES[mode].title)));
  Object.assign($("bar"), { max: state.total || 1, value: judged });
  $("count").textContent = `${judged} of ${state.total}`;
  $("undo").disabled = !last || state.ended;
  $("show-labels").disabled = state.ended;
  $("undone").textContent = last ? `${labelName(last.label)} “${last.replies.join("” / “")}”` : "";
}

function showItem({ context, replies, label: current }, newContext) {
  const { choices, criteria } = MODES[state.mode];
  const focused = [...$("choices").children].indexOf(document.activeElement);
  $("context-title").textContent = context.length > 1 ? "Chat so far" : "Post";
  $("new-post").hidden = !newContext || state.mode === "pairwise";
  $("context").replaceChildren(...bubbles(context, context.length));
  $("replies").replaceChildren(...replies.map((reply, at) =>
    el("div", {}, el("h3", {}, replies.length > 1 ? `Reply ${"AB"[at]}` : "Reply"), el("p", { dir: "auto" }, reply))));
  $("choices").replaceChildren(...choices.map(({ label, keys, name, rule }) =>
    el(`button.label-${label}`, { onclick: deliberate(() => judge(label)), ariaPressed: label === current ? "true" : null },
      el("kbd", {}, keys[0]), el("b", {}, name), el("small", {}, rule))));
  $("choices").children[focused]?.focus({ preventScroll: true });
  $("criteria").replaceChildren(...Object.entries(criteria).map(([name, meaning]) =>
    el("div", {}, el("dt", {}, name), el("dd", {}, meaning))));
  if (newContext) $("context").lastChild.scrollIntoView({ block: "nearest" });
}

function showFinished() {
  const [mode, left] = Object.entries(state.left).find(([, left]) => left && !state.ended) ?? [];
  const done = mode ? `The ${state.mode} pool is done.` : "All judged. Thank you.";
  $("finished-title").textContent = state.ended ? "The organiser has ended the judging." : done;
  $("finished-note").textContent = mode
    ? `Left for you in the ${mode} pool: ${left}.`
    : "Every label is saved. The organiser finds the results at the second link that stc judge printed.";
  Object.assign($("go-on"), { hidden: !mode, textContent: "Go on", onclick: () => load(() => sit({ ...seat, mode })) });
}

/** A finished assessor learns of a new pool without asking. */
async function lookForMore() {
  const [seen, calls] = [state, serial];
  const waiting = () => !busy && state === seen && serial === calls && !$("desk").hidden && !$("finished").hidden;
  const next = waiting() && (await post("api/next", seat).catch(() => null));
  if (next && waiting() && JSON.stringify(next) !== JSON.stringify(seen)) show(next);
}

async function listLabels(skip) {
  const { items, more } = await post("api/labels", { ...seat, skip });
  if (!skip) $("label-list").replaceChildren();
  $("label-list").append(...items.map((item) =>
    el("button", { onclick: () => busy || show({ ...state, item }) }, el("b", {}, labelName(item.label)),
      el("small", { dir: "auto" }, item.context.at(-1)), item.replies.map((reply) => el("span", { dir: "auto" }, reply)))));
  $("more-labels").hidden = !more;
  showView("labels");
}

/** Not the second click of a double click or tap. A click made with the keyboard has a `detail` of 0. */
function deliberate(action) {
  return ({ detail }) => (detail === 0 || (detail === 1 && !$("choices").ariaDisabled)) && action();
}

function isInView(node) {
  const { top, bottom } = node.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

function askName() {
  showView("welcome");
  $("name").focus();
}

$("welcome").onsubmit = (event) => {
  event.preventDefault();
  load(() => sit({ ...seat, assessor: $("name").value.trim() }));
};
$("modes").onchange = ({ target }) => {
  showProgress(); // the switch moves only together with the item
  load(() => sit({ ...seat, mode: target.value }));
};
$("who").onclick = () => busy || askName();
$("undo").onclick = deliberate(undo);
$("show-labels").onclick = () => load(() => listLabels(0));
$("more-labels").onclick = () => load(() => listLabels($("label-list").children.length));
$("close-labels").onclick = () => load(() => sit(seat));
document.onkeydown = (event) => {
  if (event.target.closest("input, dialog") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.repeat && event.key === "Enter") event.preventDefault(); // or it clicks the focused button over and over
  if (event.repeat || $("desk").hidden) return;
  const key = event.key.toLowerCase();
  const choice = !$("question").hidden && MODES[state.mode].choices.find(({ keys }) => keys.includes(key));
  if (choice && [...$("replies").querySelectorAll("p")].every(isInView)) judge(choice.label);
  else if (choice) $("replies").scrollIntoView({ block: "nearest" });
  else if (key === "u" || key === "backspace") $("undo").click();
  else return;
  event.preventDefault();
};
setInterval(lookForMore, 3000);
load(async () => {
  seat.mode = sessionStorage.getItem("mode") ?? (await post("api/pool")).first_mode;
  if (seat.assessor) await sit(seat).catch((error) => (askName(), Promise.reject(error)));
  else askName();
});
