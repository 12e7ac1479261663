// MeSH headings offered as the user types.

import { get } from "./api.js";
import { el } from "./dom.js";

const TYPING_PAUSE_MS = 200;

/** Keep the input's datalist filled while `isWanted`. Returns the function that refills it. */
export function offerHeadings(input, isWanted = () => true) {
  let typing;
  async function refill() {
    const q = input.value.trim();
    // If this fails, so does the use of the heading, which says why.
    const found = q.length > 1 && isWanted() ? await get("mesh/descriptors", { q, limit: 10 }).catch(() => null) : null;
    if (q !== input.value.trim()) return;
    // A browser hides options that do not contain the typed text, as one found by an entry term may not.
    const option = ({ name }) => el("option", { value: name, label: !name.toLowerCase().includes(q.toLowerCase()) && `for ${q}` });
    input.list.replaceChildren(...(found?.items ?? []).map(option));
  }
  input.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(refill, TYPING_PAUSE_MS);
  });
  return refill;
}
