// The rest of the record, below the headings.

import { $, el } from "../dom.js";

function suggestion({ name, score, descriptors = [] }) {
  const mapped = descriptors.length > 0 && `Maps to ${descriptors.map((each) => each.name).join("; ")}`;
  return el("dd", {},
    el("span", {}, name, mapped && el("div", { class: "hint" }, mapped)),
    el("span", { class: "hint number" }, score.toFixed(2)),
  );
}

export function drawRecord({ tags, publication_types, supplementary, possible_rct }) {
  const section = (name, items) => (items.length ? [el("dt", {}, name), ...items.map(suggestion)] : []);
  $("record").hidden = !tags.length;
  $("record").replaceChildren(
    ...section("Publication types", publication_types),
    ...section("Supplementary concepts", supplementary),
    el("dt", {}, "Filter for randomized trials"),
    el("dd", {}, possible_rct ? "Kept: a trial is not ruled out" : "Removed: very unlikely to be a trial"),
  );
}
