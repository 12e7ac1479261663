// The Search tab. The service writes the queries and the evidence, so each edit is sent to it with the seeds.

import { post, request } from "../api.js";
import { copy } from "../clipboard.js";
import { $, attempt, onSubmit, save } from "../dom.js";
import { linkToPubmed } from "../pubmed.js";
import { drawBlocks } from "./blocks.js";
import { drawGrid, drawSeeds, markSeeds } from "./seeds.js";

const DATABASES = ["pubmed", "ovid", "cochrane"];

let strategy = null; // The service's last answer.
let blocks = []; // A copy of its blocks, which edits change before the service has answered.

/** What the service needs of a strategy. It is also the saved file. */
const essentials = (documents, blocks) => ({
  documents,
  blocks: blocks.map(({ name, terms }) => ({ name, terms: terms.map(({ finds, alone, ...term }) => term) })),
});

function start(ask) {
  return attempt($("seed-form"), $("seed-error"), async (signal) => {
    const answer = await ask(signal);
    attempt($("blocks-card"), $("blocks-error"), () => {}); // Drop any answer about the earlier seeds.
    show(answer);
    drawGrid(answer);
    $("blocks-name").focus();
  });
}

function draft(file, name) {
  const form = new FormData();
  form.append("file", file, name);
  start((signal) => request("POST", "mesh/strategy/file", { form, signal }));
}

async function load(file, signal) {
  let saved;
  try {
    const { documents, blocks } = JSON.parse(await file.text());
    saved = essentials(documents, blocks);
  } catch {
    throw new Error(`${file.name} is not a saved strategy.`);
  }
  return post("mesh/strategy", saved, signal);
}

/** Apply `change` to the blocks. If the service refuses the result, it is undone, and `onRefused` is called. */
function edit(change, onRefused = () => {}) {
  change(blocks);
  attempt($("blocks-card"), $("blocks-error"), async (signal) => {
    try {
      show(await post("mesh/strategy", essentials(strategy.documents, blocks), signal));
    } catch (error) {
      if (!signal.aborted) {
        show(strategy);
        onRefused();
      }
      throw error;
    }
  });
}

function show(answer) {
  strategy = answer;
  blocks = structuredClone(answer.blocks);
  for (const part of document.querySelectorAll("#tab-search [data-result]")) part.hidden = false;
  $("search-intro").hidden = true;
  drawBlocks(blocks, { edit, onSelect: markSeeds });
  drawSeeds(answer);
  for (const database of DATABASES) $(`${database}-query`).value = answer.queries[database];
  linkToPubmed($("open-pubmed"), answer.queries.pubmed);

  const written = (term) => term.name + (term.explode ? "" : "[mh:noexp]");
  const groups = blocks.map(({ terms }) => terms.filter((term) => term.kind === "heading").map(written).join(" OR "));
  $("open-store").href = `#nightly?${new URLSearchParams(groups.filter(Boolean).map((group) => ["mesh", group]))}`;
  $("open-store").hidden = !groups.some(Boolean);
}

onSubmit($("seed-form"), () => {
  if ($("seed-text").value.trim()) draft(new Blob([$("seed-text").value]), "pasted");
  else $("seed-error").textContent = "Paste some studies or their PMIDs first.";
});

const FILE_ACTIONS = {
  "seed-file": (file) => draft(file, file.name),
  "saved-file": (file) => start((signal) => load(file, signal)),
};
for (const [id, use] of Object.entries(FILE_ACTIONS)) {
  $(`choose-${id}`).addEventListener("click", () => $(id).click());
  $(id).addEventListener("change", () => {
    use($(id).files[0]);
    $(id).value = ""; // Or choosing the same file again would do nothing.
  });
}

$("add-block").addEventListener("click", () => edit((blocks) => blocks.push({ name: "New block", terms: [] })));

$("save-strategy").addEventListener("click", () =>
  save(new Blob([JSON.stringify(essentials(strategy.documents, blocks), null, 2)]), "strategy.json"),
);

for (const database of DATABASES) {
  $(`copy-${database}`).addEventListener("click", () => copy($(`${database}-query`).value, "the query"));
}

for (const button of $("grid-card").querySelectorAll("[data-grid]")) {
  button.addEventListener("click", () =>
    attempt(button, $("grid-error"), async (signal) => {
      const [format, json] = [button.dataset.grid, essentials(strategy.documents, blocks)];
      save(await request("POST", `mesh/strategy/grid?format=${format}`, { json, signal, blob: true }), `grid.${format}`);
    }),
  );
}
