// The seeds, as a list that shows which are found, and as a grid against their headings.

import { $, count, el } from "../dom.js";

const MOST_GRID_ROWS = 200;
let seeds = [];

const titleOf = (seed) => seed.title || seed.abstract.slice(0, 200) || `${seed.id}`;

export function drawSeeds({ documents, blocks, missed }) {
  seeds = documents;
  $("seed-count").textContent = `The query finds ${documents.length - missed.length} of ${count(documents.length, "seed")}`;
  $("seed-count").className = `badge ${missed.length ? "bad" : "good"}`;
  function item(seed) {
    const failing = blocks.flatMap((block, i) => (block.terms.length && !block.finds.includes(seed.id) ? [i + 1] : []));
    const why = failing.length ? `Missed by block ${failing.join(" and ")}` : "Missed";
    return el("li", {},
      missed.includes(seed.id) && el("span", { class: "badge bad missed" }, why),
      ` ${titleOf(seed)} `,
      el("span", { class: "hint" }, `${seed.id} · ${seed.suggested ? "Medleaf" : "NLM"}’s headings `),
      el("span", { class: "evidence" }),
    );
  }
  $("seeds").replaceChildren(...documents.map(item));
  $("marked-term").textContent = "Choose a term to see which seeds it finds.";
}

export function markSeeds({ name, finds, alone }) {
  $("marked-term").textContent = `“${name}” finds ${count(finds.length, "seed")}, and ${alone.length} that no other term of its block finds.`;
  $("seeds").querySelectorAll(".evidence").forEach((mark, i) => {
    mark.textContent = alone.includes(seeds[i].id) ? "matches this term alone" : finds.includes(seeds[i].id) ? "matches" : "";
  });
}

export function drawGrid({ documents, grid }) {
  const sign = (row, { id }) => (row.major.includes(id) ? "★" : row.seeds.includes(id) ? "●" : "");
  const line = (row) =>
    el("tr", {}, el("th", { scope: "row" }, row.name), documents.map((seed) => el("td", {}, sign(row, seed))));
  const numbers = documents.map((seed, i) => el("th", { scope: "col", title: titleOf(seed) }, `${i + 1}`));
  $("grid").replaceChildren(
    el("thead", {}, el("tr", {}, el("th", { scope: "col" }, "Seed"), numbers)),
    el("tbody", {}, grid.slice(0, MOST_GRID_ROWS).map(line)),
  );
  $("grid-cut").textContent = grid.length > MOST_GRID_ROWS ? `The files have all ${count(grid.length, "heading")}.` : "";
}
