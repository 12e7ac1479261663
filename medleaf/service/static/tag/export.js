// The chosen headings as text to copy, a file, or a PubMed query.

import { post, request } from "../api.js";
import { copy } from "../clipboard.js";
import { $, attempt, count, save } from "../dom.js";
import { linkToPubmed } from "../pubmed.js";
import { headingText } from "./headings.js";

let chosen = null;

/** `tagRequest` is one that gives exactly these `tags`. The query is a search strategy with `seed` as its one seed. */
export function setExport(tags, tagRequest, seed) {
  chosen = { tags, tagRequest };
  $("export").disabled = !tags.length;
  showQuery("");
  attempt($("query"), $("export-error"), async (signal) => {
    // The slider and the keyboard make many changes a second, and only the last needs a query.
    await new Promise((resolve) => setTimeout(resolve, 200));
    const documents = [{ ...seed, id: 1, headings: tags.map(headingText) }];
    if (tags.length) showQuery((await post("mesh/strategy", { documents }, signal)).queries.pubmed);
  });
}

function showQuery(query) {
  $("query").value = query;
  $("copy-query").disabled = !query;
  linkToPubmed($("search-pubmed"), query);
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
