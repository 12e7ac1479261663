// The chosen headings as text to copy, a file, or a PubMed query.

import { post, request } from "../api.js";
import { copy } from "../clipboard.js";
import { $, attempt, count, save } from "../dom.js";
import { headingText } from "./headings.js";

let chosen = null;

/** `tagRequest` is one that gives exactly these `tags`. */
export function setExport(tags, tagRequest, text) {
  chosen = { tags, tagRequest };
  const query = tags.map((tag) => `"${tag.name.replaceAll('"', "")}"[mh]`).join(" OR ");
  $("query").value = query;
  $("export").disabled = !query;
  if (query) $("search-pubmed").href = `https://pubmed.ncbi.nlm.nih.gov/?${new URLSearchParams({ term: query })}`;
  else $("search-pubmed").removeAttribute("href");
}

$("copy-query").addEventListener("click", () => copy($("query").value, "the query"));
$("copy-headings").addEventListener("click", () =>
  copy(chosen.tags.map(headingText).join("\n"), count(chosen.tags.length, "heading")),
);
for (const button of $("export").querySelectorAll("[data-save]")) {
  button.addEventListener("click", () =>
    attempt(button, $("export-error"), async (signal) => {
      const [format, json] = [button.dataset.save, chosen.tagRequest];
      const file = await request("POST", `mesh/tag/export?format=${format}`, { json, signal, blob: true });
      save(file, `${json.pmid ?? "mesh"}-headings.${format}`);
    }),
  );
}
