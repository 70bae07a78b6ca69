const data = JSON.parse($("data").textContent);
const MAX_RUNS_SPELLED_OUT = 14;
const REPLY_LISTS_A_PAGE = 1200;
const ROUNDING = 1e-9;
const several = data.runs.length > 1;
let pages = 1;

const measure = () => Number(document.querySelector("#measure :checked").value);
const pair = () => [Number($("run-a").value), Number($("run-b").value)];
const denoised = (gap) => (Math.abs(gap) < ROUNDING ? 0 : gap);
const side = (gap) => (gap > 0 ? "ahead" : gap < 0 ? "behind" : "even");
const formatP = (p) => (p < 0.001 ? "p < .001" : `p = ${p.toFixed(3).replace(/^0/, "")}`);

/** A run on its own stands against zero. */
function gaps() {
  const [[a, b], m] = [pair(), measure()];
  return data.topics.map((_, topic) =>
    ({ topic, gap: denoised(data.scores[a][topic][m] - (several ? data.scores[b][topic][m] : 0)) }));
}

function drawMatrix() {
  const dense = data.runs.length > MAX_RUNS_SPELLED_OUT;
  const cell = (a, b) => {
    const [gap, p] = [denoised(data.differences[a][b][measure()]), data.p[a][b][measure()]];
    const title = `${data.runs[a]} − ${data.runs[b]}: ${signed(gap, 4)}, ${formatP(p)}`;
    // With many runs, the two lists below are the keyboard's way to a pair.
    const properties = { title, id: `pair-${a}-${b}`, tabIndex: dense ? -1 : 0, onclick: () => choosePair(a, b) };
    const text = dense ? [] : [signed(gap, 3), el("small", {}, formatP(p))];
    return el(`button.${p < data.alpha ? side(gap) : "even"}`, properties, text);
  };
  const order = [...data.order].sort((a, b) => data.differences[b][a][measure()]);
  const head = el("tr", {}, el("td"), order.map((b) => el("th", { scope: "col" }, data.runs[b])));
  const rows = order.map((a) =>
    el("tr", {}, el("th", { scope: "row" }, data.runs[a]), order.map((b) => el("td", {}, a !== b && cell(a, b)))));
  $("matrix").replaceChildren(el(dense ? "table.dense" : "table", {}, el("thead", {}, head), el("tbody", {}, rows)));
}

function choosePair(a, b) {
  [$("run-a").value, $("run-b").value] = [a, b];
  history.pushState(null, "", address());
  drawPair();
  $("by-topic").scrollIntoView();
}

function drawPair() {
  const [a, b] = pair();
  const sorted = gaps().sort((x, y) => y.gap - x.gap);
  const count = (which) => sorted.filter(({ gap }) => side(gap) === which).length;
  document.querySelector("#matrix [aria-pressed]")?.removeAttribute("aria-pressed");
  $(`pair-${a}-${b}`)?.setAttribute("aria-pressed", "true");
  $("tally").replaceChildren(
    `${data.measures[measure()]} of ${data.runs[a]} minus ${data.runs[b]}, a bar a topic`,
    ...["ahead", "even", "behind"].map((which) => el(`span.tag.${which}`, {}, `${which} on ${count(which)}`)));
  $("gaps").replaceChildren(...sorted.map(({ topic, gap }) =>
    el("div", { title: `${signed(gap, 3)}  ${data.posts[topic] || data.topics[topic]}`, onclick: () => jumpTo(topic) },
      gap !== 0 && el(`span.${side(gap)}`, { style: { height: `${50 * Math.abs(gap)}%` } }))));
  drawTopics();
}

function jumpTo(topic) {
  if (!$(`topic-${topic}`)) $("filter").value = "";
  history.pushState(null, "", address());
  while (!$(`topic-${topic}`)) drawTopics(2 * pages);
  $(`topic-${topic}`).scrollIntoView();
}

function levelTag(level) {
  if (level < 0) return el("span.tag.level-unjudged", { title: "unjudged" }, "?");
  return el(`span.tag.level-${level === 0 ? "none" : level === data.topLevel ? "top" : "some"}`, {}, `L${level}`);
}

const shownTexts = (run, topic) => data.replies[run][topic].slice(0, Number($("depth").value)).map((text) => data.texts[text]);

function replyList(run, topic) {
  const replies = shownTexts(run, topic).map((text, rank) =>
    el("li", {}, levelTag(data.levels[run][topic][rank]), el("span", { dir: "auto" }, text)));
  return el("div", {},
    el("h4", {}, el("span", {}, data.runs[run]), data.scores[run][topic][measure()].toFixed(3)),
    replies.length ? el("ol", {}, replies) : el("p.muted", {}, "No reply."));
}

function drawTopics(pagesShown = 1) {
  pages = pagesShown;
  const runs = [...new Set([...pair(), ...($("all-runs").checked ? data.order : [])])];
  const sought = $("filter").value.trim().toLowerCase();
  const textsOf = (topic) => runs.flatMap((run) => shownTexts(run, topic));
  const matches = ({ topic }) =>
    !sought || [data.topics[topic], data.posts[topic], ...textsOf(topic)].some((text) => text.toLowerCase().includes(sought));
  const key = { gap: (gap) => -Math.abs(gap), a: (gap) => -gap, b: (gap) => gap, id: () => 0 }[$("order").value];
  const found = gaps().filter(matches).sort((x, y) => key(x.gap) - key(y.gap));
  const shown = found.slice(0, pages * Math.ceil(REPLY_LISTS_A_PAGE / runs.length));
  $("topics").replaceChildren(...shown.map(({ topic, gap }) =>
    el("article.card", { id: `topic-${topic}` },
      el("header", {},
        el("h3", {}, data.posts[topic], el("small", {}, data.topics[topic])),
        several && el(`span.tag.${side(gap)}`, {}, signed(gap, 3))),
      el("div.columns", {}, runs.map((run) => replyList(run, topic))))));
  if (!found.length) $("topics").append(el("p.muted", {}, "No topic matches."));
  $("more").hidden = shown.length === found.length;
  $("more").textContent = `Show more (${found.length - shown.length} topics left)`;
}

// The controls' state lives in the address, so that Back, a reload and a shared link all show what they say.
const CONTROLS = ["run-a", "run-b", "order", "depth", "filter"];

function address() {
  const state = [["measure", measure()], ["all-runs", $("all-runs").checked], ...CONTROLS.map((id) => [id, $(id).value])];
  return `#${new URLSearchParams(state)}`;
}

function draw() {
  if (!several) return drawTopics();
  drawMatrix();
  drawPair();
}

function restore() {
  const state = new URLSearchParams(location.hash.slice(1));
  for (const id of CONTROLS) {
    $(id).value = state.get(id) ?? defaults[id];
    if ($(id).selectedIndex < 0) $(id).value = defaults[id];
  }
  const measures = document.getElementsByName("measure");
  (measures[Number(state.get("measure"))] ?? measures[0]).checked = true;
  $("all-runs").checked = state.has("all-runs") ? state.get("all-runs") === "true" : data.runs.length <= 4;
  draw();
}

["run-a", "run-b"].forEach((id, at) => {
  $(id).append(...data.order.map((run) => new Option(data.runs[run], run)));
  $(id).value = data.rivals[at];
});
const defaults = Object.fromEntries(CONTROLS.map((id) => [id, $(id).value]));
for (const id of [...CONTROLS, "measure", "all-runs"]) {
  $(id).oninput = () => {
    history[id === "filter" ? "replaceState" : "pushState"](null, "", address());
    if (id === "measure" || id.startsWith("run-")) draw();
    else drawTopics();
  };
}
for (const link of document.querySelectorAll("nav a")) {
  link.onclick = (event) => {
    event.preventDefault();
    history.pushState(null, "", address());
    $(link.hash.slice(1)).scrollIntoView();
  };
}
$("more").onclick = () => drawTopics(pages + 1);
addEventListener("popstate", restore);
restore();
