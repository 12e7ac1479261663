// Correcting the headings of the tagged text: accept, reject or add, and save.

import { get, post, request } from "../api.js";
import { $, attempt, el, onSubmit, toast } from "../dom.js";
import { offerHeadings } from "../lookup.js";
import { showCorrections } from "./saved.js";

const DECISIONS = ["accepted", "rejected", "added"];

// `decided` maps a UI to its name and decision. `saved` has the id and body of this text's last save.
let draft = null;
let tags = [];

/** `result` is the tagged text, and `shown` the headings in the list. Decisions last for as long as the text does. */
export function setCorrection(result, shown) {
  const { title, abstract, journal, year, keywords, pmid, model } = result;
  if (draft?.text.title !== title || draft?.text.abstract !== abstract) {
    draft = { decided: new Map(), saved: null };
    $("correct-error").textContent = $("add-heading").value = "";
  }
  draft.text = { title, abstract, journal, year, keywords, pmid: pmid ?? draft.text?.pmid, model };
  tags = shown;
  draw();
}

/** The two buttons of a heading in the list. Pressing one again takes the decision back. */
export function decisionButtons(tag) {
  const button = (decision, verb, sign) => {
    const onclick = (event) => decide(tag, event.currentTarget.ariaPressed === "true" ? null : decision);
    return el("button", { class: decision, "data-of": tag.ui, "aria-label": `${verb} ${tag.name}`, title: verb, onclick }, sign);
  };
  return el("span", { class: "decide" }, button("accepted", "Accept", "✓"), button("rejected", "Reject", "✕"));
}

const isListed = (ui) => tags.some((tag) => tag.ui === ui);
const decidedAs = (decision) => [...draft.decided].filter(([, each]) => each.decision === decision).map(([ui]) => ui);
const body = () => ({ ...draft.text, ...Object.fromEntries(DECISIONS.map((decision) => [decision, decidedAs(decision)])) });

function decide({ ui, name }, decision) {
  if (decision) draft.decided.set(ui, { name, decision });
  else draft.decided.delete(ui);
  draw();
}

function draw() {
  for (const button of $("headings").querySelectorAll(".decide button")) {
    const decision = draft.decided.get(button.dataset.of)?.decision;
    button.ariaPressed = decision === button.className || (decision === "added" && button.className === "accepted");
  }
  // Those added, and those that the threshold now hides: nothing is saved unseen.
  $("unlisted").replaceChildren(...[...draft.decided].filter(([ui]) => !isListed(ui)).map(chip));
  const isSaved = draft.saved?.body === JSON.stringify(body());
  const counts = DECISIONS.map((decision) => `${decidedAs(decision).length} ${decision}`).join(", ");
  $("correct-state").textContent = isSaved ? `Saved: ${counts}` : counts;
  // `disabled` would drop the keyboard's focus.
  $("save-correction").ariaDisabled = (isSaved || !draft.decided.size) && !$("add-heading").value.trim();
}

function chip([ui, { name, decision }]) {
  const onclick = () => {
    $("add-heading").focus();
    decide({ ui }, null);
  };
  return el("button", { class: "chip on", "aria-label": `Take back ${name}, ${decision}`, onclick }, `${name} (${decision}) ×`);
}

async function addTyped(signal) {
  const q = $("add-heading").value.trim();
  if (!q) return;
  const { items, mesh_year } = await get("mesh/descriptors", { q, limit: 4 }, signal);
  const words = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu)?.join(" ");
  const found = items.find(({ ui, name, terms }) => [ui, name, ...terms].some((term) => words(term) === words(q)));
  const near = items.length ? ` Did you mean: ${items.map(({ name }) => name).join("; ")}?` : "";
  if (!found) throw new Error(`MeSH ${mesh_year} has no heading “${q}”.${near}`);
  $("add-heading").value = "";
  decide(found, isListed(found.ui) ? "accepted" : "added");
}

/** A heading that is still in the box is added first. Saving again replaces this text's last save. */
async function saveDraft(signal) {
  await addTyped(signal);
  const [mine, sent] = [draft, body()];
  const earlier = mine.saved;
  mine.saved = { id: (await post("corrections", sent)).id, body: JSON.stringify(sent) };
  draw();
  toast("Correction saved");
  // It may have been deleted from elsewhere already.
  if (earlier) await request("DELETE", `corrections/${earlier.id}`).catch((error) => error.problem?.status === 404 || Promise.reject(error));
  showCorrections();
}

$("correct").addEventListener("click", () => {
  const correcting = $("correction").hidden;
  $("correct").ariaPressed = correcting;
  $("correction").hidden = !correcting;
});

$("accept-rest").addEventListener("click", () => {
  for (const tag of tags) if (!draft.decided.has(tag.ui)) decide(tag, "accepted");
});

offerHeadings($("add-heading"));
$("add-heading").addEventListener("input", draw);
onSubmit($("add-form"), () => attempt($("add-form"), $("correct-error"), addTyped));

$("save-correction").addEventListener("click", ({ currentTarget: button }) => {
  if (button.ariaDisabled !== "true" && !button.ariaBusy) attempt(button, $("correct-error"), saveDraft);
});

$("corrections").addEventListener("deleted", ({ detail: id }) => {
  if (draft?.saved?.id !== id) return;
  draft.saved = null;
  draw();
});
