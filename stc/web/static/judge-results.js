"use strict";

const ask = (path, body) => callJson(path, body, { headers: { "X-Organiser": location.hash.slice(1) } });
let previews = 0;

function table({ title, header, rows, text_columns: texts }) {
  const row = (tag, cells) => el("tr", {}, cells.map((cell, at) => el(at < texts ? tag : `${tag}.number`, {}, cell)));
  const body = el("table", {}, el("thead", {}, row("th", header)), el("tbody", {}, rows.map((cells) => row("td", cells))));
  return [el("h2", {}, title), el("div.card.scroll", { tabIndex: 0 }, body)];
}

async function show({ tables, graders, earlier, ended }) {
  const picked = new Map([...$("graders").querySelectorAll("input")].map(({ value, checked }) => [value, checked]));
  const onlyModels = graders.every(({ model }) => model);
  $("tables").replaceChildren(...(tables.length ? tables.flatMap(table) : [el("p.muted", {}, "Nothing is judged yet.")]));
  $("graders").replaceChildren(...graders.map(({ assessor, model, judged, items }) =>
    el("label", {}, el("input", { type: "checkbox", value: assessor, checked: picked.get(assessor) ?? (onlyModels || !model) }),
      `${assessor} (${model ? "model, " : ""}${judged} of ${items})`)));
  $("earlier").hidden = !earlier;
  $("reveal").hidden = ended;
  $("export").hidden = !graders.length;
  $("results").hidden = false;
  if (graders.length) await preview();
}

const choice = () => ({
  assessors: [...$("graders").querySelectorAll(":checked")].map(({ value }) => value),
  summed: $("combine").value === "sum",
  new_only: !$("with-earlier").checked,
});

/** Says what the download would hold and leave out, before it is made. */
async function preview() {
  const mine = ++previews;
  $("download").disabled = true;
  const { notes, refused } = choice().assessors.length
    ? await ask("api/export", choice()).catch((error) => ({ notes: [error.message], refused: true }))
    : { notes: ["Choose at least one assessor."], refused: true };
  if (mine !== previews) return;
  $("notes").textContent = notes.join(" ");
  $("download").disabled = Boolean(refused);
}

const refresh = () => reporting(async () => show(await ask("api/summary")));

$("export").onchange = preview;
$("export").onsubmit = (event) => {
  event.preventDefault();
  reporting(async () => {
    const { notes, text } = await ask("api/export?download=true", choice());
    $("notes").textContent = notes.join(" ");
    el("a", { href: URL.createObjectURL(new Blob([text])), download: "qrels.txt" }).click();
  });
};
$("end").onclick = () => reporting(async () => show(await ask("api/end", {})));
$("refresh").onclick = window.onhashchange = refresh;
refresh();
