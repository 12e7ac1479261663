// The Tag tab: sends a text or a PMID, and keeps the text, list, tree and export in step with what is chosen.

import { post } from "../api.js";
import { $, attempt, count, el, onSubmit } from "../dom.js";
import { setCorrection } from "./correct.js";
import { highlighted } from "./evidence.js";
import { EXAMPLES } from "./examples.js";
import { setExport } from "./export.js";
import { drawHeadings } from "./headings.js";
import { drawRecord } from "./record.js";
import { drawTree, markPath } from "./tree.js";

const slider = $("threshold");
const MOST_HEADINGS = 200;
const PMID = /^(?:PMID:?\s*|\S*pubmed[^?#\s]*\/(?:\?term=)?)?0*([1-9]\d{0,8})\/?(?:[?#&]\S*)?$/i;

let result = null;
let selected = null;
let isChosen = () => true;
const ticked = new Map(); // The user's own ticks, by UI, which win over `isChosen`.

const listIn = (id) => $(id).value.split(";").map((item) => item.trim()).filter(Boolean);

const typedText = () => ({
  title: $("title").value,
  abstract: $("abstract").value,
  journal: $("journal").value,
  year: $("year").valueAsNumber || null,
  keywords: listIn("keywords"),
});

const typedOptions = () => ({ exclude: listIn("tag-exclude"), check_tags: !$("no-check-tags").checked });
const typed = () => JSON.stringify([typedText(), typedOptions()]);
const isStale = () => result.typed !== typed();

function tag(source) {
  const asked = { ...source, ...typedOptions(), limit: MOST_HEADINGS };
  return attempt($("source"), $("tag-error"), async (signal) => {
    // An empty batch gives the model's threshold. The second request gives all that the slider can reach.
    const { threshold } = await post("mesh/tag/batch", { documents: [] }, signal);
    const all = await post("mesh/tag", { ...asked, threshold: Math.min(slider.min, threshold), explain: true }, signal);
    show({ ...source, ...all, asked, usual: threshold, threshold });
  });
}

/** Drop the answer that is on its way, which would overwrite what the user has done since. */
const cancel = () => attempt($("source"), $("tag-error"), () => {});

function show(tagged) {
  for (const field of ["title", "abstract", "journal", "year"]) $(field).value = tagged[field] ?? "";
  $("keywords").value = tagged.keywords?.join("; ") ?? "";
  result = { ...tagged, typed: typed() };
  selected = (shown().find((tag) => tag.major) ?? result.tags[0])?.ui;
  $("reader-name").textContent = result.pmid ? `PMID ${result.pmid}` : "Text";
  $("tag-model").textContent = `MeSH ${result.mesh_year} · ${result.model}`;
  layOut({ reading: true, tagged: true });
  drawRecord(result);
  choose("all");
  $("headings-name").focus();
}

function layOut({ reading, tagged }) {
  $("editor").hidden = reading;
  $("reader").hidden = !reading;
  $("tag-intro").hidden = tagged;
  $("headings-card").hidden = $("tree-card").hidden = !tagged;
  $("source").parentElement.classList.toggle("tagged", tagged);
}

const shown = () => result.tags.filter((tag) => tag.score >= result.threshold);
const chosen = () => shown().filter((tag) => ticked.get(tag.ui) ?? isChosen(tag));

function draw() {
  const tags = shown();
  slider.value = result.threshold;
  $("threshold-value").textContent = result.threshold.toFixed(2);
  $("no-headings").hidden = tags.length > 0;
  $("no-headings").textContent = result.problem
    ? `No headings: ${result.problem}.`
    : "No heading scores this high. Lower the threshold to see weaker ones.";
  drawHeadings(tags, new Set(chosen()), { onSelect: select, onTick: tick });
  setCorrection(result, tags);
  drawTree(tags, select);
  select(selected);
  updateExport();
}

function select(ui) {
  selected = ui;
  const tag = shown().find((each) => each.ui === ui);
  for (const button of $("tab-tag").querySelectorAll("[data-ui]")) button.ariaPressed = button.dataset.ui === ui;
  const words = new Set();
  for (const field of ["title", "abstract"]) {
    const spans = tag?.evidence.filter((span) => span.field === field) ?? [];
    $(`read-${field}`).replaceChildren(...highlighted(result[field], spans, tag?.evidence ?? []));
    for (const mark of $(`read-${field}`).children) words.add(`“${mark.textContent.toLowerCase()}”`);
  }
  // The words are repeated under the heading for a screen reader, and for a phone, where the text is out of sight.
  const why = tag && [tag.ui, [...words].join(", ") || "from the text as a whole"].join(" · ");
  for (const line of $("headings").querySelectorAll(".why")) line.textContent = line.dataset.of === ui ? why : "";
  markPath(ui);
}

function tick(ui, on) {
  ticked.set(ui, on);
  updateExport();
}

function choose(which) {
  ticked.clear();
  isChosen = (tag) => which === "all" || (which === "major" && tag.major);
  draw();
}

function updateExport() {
  $("heading-count").textContent = `${count(shown().length, "heading")}, ${chosen().length} chosen`;
  $("stale").hidden = !isStale();
  const { asked, threshold, title, abstract } = result;
  const exclude = [...asked.exclude, ...shown().filter((tag) => !chosen().includes(tag)).map((tag) => tag.ui)];
  const seed = { title, abstract, supplementary: result.supplementary.map((concept) => concept.name) };
  setExport(isStale() ? [] : chosen(), { ...asked, threshold, exclude }, seed);
}

function setThreshold(threshold) {
  result.threshold = threshold;
  draw();
}

onSubmit($("text-form"), () => {
  const text = typedText();
  if ((text.title + text.abstract).trim()) tag(text);
  else $("tag-error").textContent = "Paste a title or an abstract first.";
});

onSubmit($("pmid-form"), () => {
  const digits = $("pmid").value.trim().match(PMID);
  if (digits) tag({ pmid: Number(digits[1]) });
  else $("tag-error").textContent = "Give a PMID, such as 9742976, or the address of a record in PubMed.";
});

for (const [name, example] of Object.entries(EXAMPLES)) {
  $("examples").append(el("button", { class: "chip", onclick: () => tag(example) }, name));
}

$("edit").addEventListener("click", () => {
  layOut({ reading: false, tagged: true });
  $("abstract").focus();
});

$("again").addEventListener("click", () => $("text-form").reset());

$("text-form").addEventListener("input", () => {
  cancel();
  if (result) updateExport();
});

$("text-form").addEventListener("reset", () => {
  cancel();
  result = null;
  $("pmid").value = "";
  layOut({ reading: false, tagged: false });
  $("title").focus();
});

slider.addEventListener("input", () => setThreshold(slider.valueAsNumber));
$("threshold-reset").addEventListener("click", () => setThreshold(result.usual));
for (const button of $("choose").querySelectorAll("button")) {
  button.addEventListener("click", () => choose(button.dataset.choose));
}
