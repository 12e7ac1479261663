// The scorecard: Medleaf's earlier tags against NLM's indexing.

import { get } from "../api.js";
import { $, attempt, count, el } from "../dom.js";
import { day, legendKey, lineChart } from "./chart.js";

const PARTS = {
  descriptors: "Descriptors",
  major: "Major topics",
  qualifier_pairs: "Qualifier pairs",
  publication_types: "Publication types",
  supplementary: "Supplementary concepts",
};
const FIGURES = { precision: "Precision", recall: "Recall", f1: "F1" };
const FRESH_MS = 300_000;

let card = null;
let loaded = 0;

/** Each search on this tab changes the address and so calls this, but the figures change only once a night. */
export const showScorecard = () => Date.now() - loaded > FRESH_MS && load();

function load() {
  return attempt($("scorecard"), $("scorecard-error"), async (signal) => {
    const model = $("score-model").value;
    card = await get("scorecard", { model }, signal);
    loaded = Date.now();
    if (!model) $("score-model").replaceChildren(new Option("All versions", ""), ...card.models.map((each) => new Option(each.model)).reverse());
    $("no-scores").hidden = card.nights.length > 0;
    $("scores").hidden = $("score-choices").hidden = !card.nights.length;
    if (card.nights.length) draw();
  });
}

const number = (value) => value.toLocaleString("en");
const ratio = (value) => value?.toFixed(3) ?? "–";
const chosenPart = (score) => score.parts[$("score-part").value];

function fill(id, caption, header, rows) {
  const row = ([name, ...cells]) => el("tr", {}, el("th", { scope: "row" }, name), cells.map((cell) => el("td", { class: "number" }, cell)));
  $(id).replaceChildren(
    el("caption", {}, caption),
    el("thead", {}, el("tr", {}, header.map((name) => el("th", { scope: "col" }, name)))),
    el("tbody", {}, rows.map(row)),
  );
}

function fillFigures(id, caption, kind, named) {
  const row = ([name, part]) => [name, number(part.articles), ...Object.keys(FIGURES).map((figure) => ratio(part[figure]))];
  fill(id, caption, [kind, "Articles", ...Object.values(FIGURES)], named.map(row));
}

function draw() {
  const { total, nights, models } = card;
  const part = PARTS[$("score-part").value];
  $("score-summary").textContent = [
    `Medleaf's earlier tags against NLM's indexing: ${count(total.scored, "article")} on ${count(nights.length, "night")}.`,
    total.learned && `Left out, as the model had learned from them: ${number(total.learned)}.`,
    total.unverified && `Left out, as it may have: ${number(total.unverified)}.`,
  ].filter(Boolean).join(" ");
  fillFigures("score-parts", "All nights together", "Part", Object.entries(PARTS).map(([key, name]) => [name, total.parts[key]]));
  fillFigures("score-models", `${part} by version`, "Version", models.map((each) => [each.model, chosenPart(each)]).reverse());
  fillFigures("score-nights", `${part} by night`, "Night", nights.map((each) => [day(each.night), chosenPart(each)]).reverse());
  for (const [error, name] of [["missed", "Missed"], ["wrong", "Wrong"]]) {
    const rows = card[`most_${error}`].map((heading) => [heading.name, number(heading[error]), number(heading.right)]);
    fill(`score-${error}`, `Most often ${error} since ${day(card.headings_since)}`, ["Heading", name, "Right"], rows);
  }
  drawChart();
}

function drawChart() {
  const width = $("score-chart").clientWidth;
  if (!width) return;
  const part = PARTS[$("score-part").value];
  const nights = card.nights.map((each) => ({ night: each.night, ...chosenPart(each) })).filter((each) => each.f1 !== null);
  if (!nights.length) return $("score-chart").replaceChildren(el("p", { class: "empty" }, `${part}: nothing to compare yet.`));
  const ends = [...new Set([nights[0], nights.at(-1)])].map((each) => `${ratio(each.f1)} on ${day(each.night)}`);
  const description = `${part} by night. F1 was ${ends.join(" and ")}. “Figures by version and night” has them all.`;
  $("score-chart").replaceChildren(lineChart(nights, width, description));
}

$("score-part").append(...Object.entries(PARTS).map(([key, name]) => new Option(name, key)));
$("score-legend").append(...Object.entries(FIGURES).map(([key, name]) => el("span", { class: "row" }, legendKey(key), name)));
$("score-part").addEventListener("change", draw);
$("score-model").addEventListener("change", load);
$("refresh-runs").addEventListener("click", load);
new ResizeObserver(drawChart).observe($("score-chart"));
