// The saved corrections: their list, export and deletion.

import { getFirst, request } from "../api.js";
import { $, attempt, el, moment, save, syncList, toast } from "../dom.js";

const DECISIONS = { accepted: "Accepted", rejected: "Rejected", added: "Added" };
const PAGE = 10;
const NAME_CHARS = 160;

let wanted = PAGE;

/** Only while the list is open: tagging alone needs no database. */
export function showCorrections() {
  if (!$("saved").open) return;
  return attempt($("corrections"), $("corrections-error"), async (signal) => {
    const page = await getFirst("corrections", wanted, signal);
    syncList($("corrections"), page.items, item);
    $("no-corrections").hidden = page.items.length > 0;
    $("export-corrections").hidden = !page.items.length;
    $("more-corrections").hidden = !page.next;
  });
}

function item(correction) {
  const text = [...(correction.title.trim() || correction.abstract)];
  const name = text.slice(0, NAME_CHARS).join("") + (text.length > NAME_CHARS ? "…" : "");
  const button = el("button", { class: "small quiet", "aria-label": `Delete the correction of ${name}`, onclick: () => remove(correction.id, name, button) }, "Delete");
  const line = ([decision, label]) =>
    correction[decision].length > 0 && el("p", {}, el("span", { class: "hint" }, `${label}: `), correction[decision].map((each) => each.name).join("; "));
  return el("li", {},
    el("div", { class: "row split" }, el("h3", { class: "grow" }, name), button),
    el("p", { class: "hint" }, [moment(correction.created), correction.pmid && `PMID ${correction.pmid}`, correction.model].filter(Boolean).join(" · ")),
    Object.entries(DECISIONS).map(line),
  );
}

function remove(id, name, button) {
  if (!confirm(`Delete the correction of “${name}”, and its text, from the server?`)) return;
  attempt(button, $("corrections-error"), async () => {
    await request("DELETE", `corrections/${id}`);
    $("corrections").dispatchEvent(new CustomEvent("deleted", { detail: id }));
    $("saved").querySelector("summary").focus();
    toast("Correction deleted");
    await showCorrections();
  });
}

$("saved").addEventListener("toggle", showCorrections);
$("more-corrections").addEventListener("click", () => {
  wanted += PAGE;
  showCorrections();
});
for (const button of $("export-corrections").querySelectorAll("button")) {
  button.addEventListener("click", () =>
    attempt(button, $("corrections-error"), async (signal) =>
      save(await request("GET", `corrections/export?format=${button.value}`, { blob: true, signal }), `corrections.${button.value}`),
    ),
  );
}
