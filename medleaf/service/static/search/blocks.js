// The blocks, with the controls that edit them.

import { get } from "../api.js";
import { $, count, el, onSubmit } from "../dom.js";

const KINDS = { heading: "Heading", concept: "Concept", text: "Text" };
let newKind = "heading";

/** Take an item out of a list. It may be gone already, if its button was pressed twice. */
const take = (list, item) => (list.includes(item) ? list.splice(list.indexOf(item), 1) : []);

const small = (label, symbol, onclick, disabled = false) =>
  el("button", { class: "quiet symbol", type: "button", "aria-label": label, title: label, onclick, disabled }, symbol);

export function drawBlocks(blocks, { edit, onSelect }) {
  function termRow(term, block) {
    const explode = (event) => edit(() => (term.explode = event.target.checked));
    const move = (event) => edit(() => blocks[event.target.value].terms.push(...take(block.terms, term)));
    const places = blocks.map((one, i) => el("option", { value: i, selected: one === block }, `${i + 1}`));
    return el("li", { class: term.finds.length ? null : "unused" },
      el("span", { class: `badge ${term.kind === "text" ? "" : "good"}` }, KINDS[term.kind]),
      el("button", { class: "term", title: "Show the seeds that it finds", onclick: () => onSelect(term) },
        el("span", { class: "name" }, term.name),
        el("span", { class: "hint number" }, `${term.finds.length}`, term.alone.length > 0 && `, ${term.alone.length} alone`),
      ),
      term.kind === "heading" && el("label", { class: "hint" },
        el("input", { type: "checkbox", checked: term.explode, "aria-label": `Explode ${term.name}`, onchange: explode }),
        "explode",
      ),
      blocks.length > 1 && el("select", { "aria-label": `Block of ${term.name}`, title: "Move to a block", onchange: move }, places),
      small(`Remove ${term.name}`, "×", () => edit(() => take(block.terms, term))),
    );
  }

  function addForm(block, number) {
    const label = `New term for block ${number}`;
    const kinds = Object.entries(KINDS).map(([value, name]) => el("option", { value, selected: value === newKind }, name));
    const kind = el("select", { "aria-label": `Kind of new term for block ${number}` }, kinds);
    const input = el("input", { "aria-label": label, list: "term-suggestions", maxlength: 200, required: true, placeholder: "Add a term" });
    input.addEventListener("input", () => suggest(kind.value === "heading" ? input : { value: "" }));
    const form = el("form", { class: "add" }, kind, input, el("button", { class: "small" }, "Add"));
    onSubmit(form, () => {
      const term = { kind: (newKind = kind.value), name: input.value, explode: true };
      input.value = "";
      edit(() => block.terms.unshift(term), () => (labelled(label).value = term.name));
    });
    return form;
  }

  function blockItem(block, i) {
    const shift = (by) => () => edit(() => blocks.splice(i + by, 0, ...take(blocks, block)));
    const rename = (event) => (block.name = event.target.value);
    return el("li", { class: "block" },
      el("div", { class: "block-head" },
        el("strong", { class: "number" }, i ? `AND ${i + 1}` : "1"),
        el("input", { value: block.name, maxlength: 1000, "aria-label": `Name of block ${i + 1}`, oninput: rename }),
        el("span", { class: "hint number" }, `finds ${count(block.finds.length, "seed")}`),
        small(`Move block ${i + 1} up`, "↑", shift(-1), i === 0),
        small(`Move block ${i + 1} down`, "↓", shift(1), i === blocks.length - 1),
        small(`Remove block ${i + 1}`, "×", () => edit(() => take(blocks, block))),
      ),
      el("ul", { class: "plain terms" }, block.terms.map((term) => termRow(term, block))),
      addForm(block, i + 1),
    );
  }

  keepingPlace(() => $("blocks").replaceChildren(...blocks.map(blockItem)));
}

const labelled = (label) => [...$("blocks").querySelectorAll("[aria-label]")].find((node) => node.ariaLabel === label);

/** Redraw without losing the lists' scrolling, the focus, or what is being typed. */
function keepingPlace(redraw) {
  const lists = () => [...$("blocks").querySelectorAll(".terms")];
  const [scrolled, focused] = [lists().map((list) => list.scrollTop), document.activeElement];
  const hadFocus = $("blocks").contains(focused);
  redraw();
  lists().forEach((list, i) => (list.scrollTop = scrolled[i] ?? 0));
  if (!hadFocus) return;
  const successor = labelled(focused.ariaLabel) ?? $("blocks-name");
  if (successor.type === "text") successor.value = focused.value;
  successor.focus({ preventScroll: true });
}

async function suggest(input) {
  const q = input.value.trim();
  const found = q.length > 2 ? await get("mesh/descriptors", { q, limit: 10 }).catch(() => null) : null;
  if (q !== input.value.trim()) return;
  $("term-suggestions").replaceChildren(...(found?.items ?? []).map(({ name }) => el("option", { value: name, label: q })));
}
