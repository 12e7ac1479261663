// The list of headings: a tick to choose one for export or the buttons to correct it, and a button to see the words behind it.

import { $, el } from "../dom.js";
import { decisionButtons } from "./correct.js";

/** As in MEDLINE, the star is on the major qualifiers or, if there are none, on the descriptor. */
const starred = (tag) => [{ ...tag, major: tag.major && !tag.qualifiers.some((each) => each.major) }, ...tag.qualifiers];

export const headingText = (tag) => starred(tag).map(({ name, major }) => (major ? "*" : "") + name).join("/");

const part = ({ name, major }, i) => el("span", { class: `${i ? "qualifier" : "name"}${major ? " major" : ""}` }, name);

export function drawHeadings(tags, chosen, { onSelect, onTick }) {
  const row = (tag) =>
    el("li", {},
      el("input", {
        type: "checkbox",
        checked: chosen.has(tag),
        "aria-label": `Choose ${tag.name}`,
        onchange: (event) => onTick(tag.ui, event.target.checked),
      }),
      decisionButtons(tag),
      el("button", { "data-ui": tag.ui, "aria-describedby": `why-${tag.ui}`, onclick: () => onSelect(tag.ui) },
        el("span", {}, starred(tag).map(part)),
        el("progress", { value: tag.score, "aria-hidden": true }),
        el("span", { class: "hint number" }, tag.score.toFixed(2)),
      ),
      el("p", { class: "why hint", id: `why-${tag.ui}`, "data-of": tag.ui }),
    );
  $("headings").replaceChildren(...tags.map(row));
}

$("headings").addEventListener("keydown", (event) => {
  const side = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  const row = side && event.target.closest("li")[side];
  if (!row) return;
  event.preventDefault();
  const controls = (item) => [...item.querySelectorAll("input, button")];
  controls(row)[controls(event.target.closest("li")).indexOf(event.target)].focus();
  row.querySelector("[data-ui]").click();
});
