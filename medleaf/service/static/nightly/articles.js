// Searching the stored articles. The search is the query in the page's address, as /articles takes it.

import { get } from "../api.js";
import { $, attempt, count, el, onSubmit, toast } from "../dom.js";
import { offerHeadings } from "../lookup.js";
import { articleItem } from "./citation.js";

const GROUPS = { mesh: "All of", any: "Any of", not: "None of" };
const SETTINGS = { by: "medleaf", since: "", until: "" };

let shown = null; // the address's query for the articles on the page
let page = null;

const inAddress = () => new URLSearchParams(location.hash.split("?").slice(1).join("?"));
const asObject = (query) => Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)]));

export function showArticles() {
  const query = inAddress();
  if (query.toString() === shown?.toString()) return;
  // An address that the service refuses still shows its terms, so that the one at fault can be removed.
  showControls(query);
  showPage(null, null);
  search(query);
}

/** The address changes only once the service has accepted the search, so a misspelt heading can be corrected. */
function search(query, accepted = () => {}) {
  return attempt($("browse-form"), $("articles-error"), async (signal) => {
    showPage(query, await get("articles", asObject(query), signal));
    showControls(query);
    if (query.toString() !== inAddress().toString()) location.hash = `nightly?${query}`.replace(/\?$/, "");
    accepted();
  });
}

/** The address's terms, with the form's dates and indexer, after `change`. */
function changed(change = () => {}) {
  const query = inAddress();
  for (const [name, usual] of Object.entries(SETTINGS)) {
    if ($(name).value === usual) query.delete(name);
    else query.set(name, $(name).value);
  }
  change(query);
  return query;
}

const adding = (group, term) => changed((query) => query.has(group, term) || query.append(group, term));

function refilter(query) {
  $("search").focus({ preventScroll: true }); // the chip that was pressed is about to go
  search(query);
}

function showControls(query) {
  for (const [name, usual] of Object.entries(SETTINGS)) $(name).value = query.get(name) ?? usual;
  const chip = (group, term) => {
    const onclick = () => refilter(changed((query) => query.delete(group, term)));
    return el("button", { class: "chip on", "aria-label": `Remove ${term}`, onclick }, `${term} ×`);
  };
  const row = ([group, label]) =>
    el("div", { class: "row" }, el("span", { class: "hint" }, label), query.getAll(group).map((term) => chip(group, term)));
  $("filters").replaceChildren(...Object.entries(GROUPS).filter(([group]) => query.has(group)).map(row));
}

function showPage(query, found) {
  shown = query;
  $("articles").replaceChildren();
  $("article-count").textContent = found?.total ? `${found.total_exact ? "" : "At least "}${count(found.total, "article")}` : "";
  $("no-articles").hidden = !found || found.total > 0;
  $("no-articles").textContent = query?.size ? "No stored article matches." : "Articles appear after the first run.";
  $("take-away").hidden = !found;
  $("export-articles").disabled = !found?.total;
  $("feed").hidden = true;
  append(found ?? { items: [] });
}

function append(found) {
  page = found;
  const narrow = (by, term) => {
    $("by").value = by;
    refilter(adding("mesh", term));
  };
  $("articles").append(...page.items.map((article) => articleItem(article, narrow)));
  $("more-articles").hidden = !page.next;
}

/** What the form describes, as PubMed would write it. */
function typedTerm() {
  const [text, kind] = [$("heading").value.trim(), $("term-kind").value];
  if (!text || text.match(/\[[a-z: ]+\]$/i)) return text;
  const alone = $("narrower").checked || kind === "nm" ? "" : ":noexp";
  if (kind !== "mh") return `${text}[${kind}${alone}]`;
  const tag = `[${$("major-only").checked ? "majr" : "mh"}${alone}]`;
  return [text, $("qualifier").value.trim()].filter(Boolean).join("/") + (tag === "[mh]" ? "" : tag);
}

// Relative to the page, in case a proxy serves it under a path.
const linkTo = (format) => new URL(`.${page.links[format]}`, location.href).href;

const suggest = offerHeadings($("heading"), () => $("term-kind").value === "mh");

$("term-kind").addEventListener("change", ({ target }) => {
  $("qualifier").disabled = $("major-only").disabled = target.value !== "mh";
  $("narrower").disabled = target.value === "nm";
  $("heading").placeholder = `Such as ${target.selectedOptions[0].dataset.example}`;
  suggest();
});

onSubmit($("browse-form"), () => {
  const term = typedTerm();
  search(term ? adding($("term-group").value, term) : changed(), () => ($("heading").value = $("qualifier").value = ""));
});
$("by").addEventListener("change", () => search(changed()));
$("refresh-runs").addEventListener("click", () => search(inAddress()));

$("more-articles").addEventListener("click", () =>
  attempt($("browse-form"), $("articles-error"), async (signal) => append(await get("articles", { ...asObject(shown), after: page.next }, signal))),
);

$("export-articles").addEventListener("click", () => el("a", { href: linkTo($("articles-format").value), download: "" }).click());

$("subscribe").addEventListener("click", async () => {
  $("feed").hidden = false;
  $("feed-address").value = linkTo("atom");
  $("feed-address").select();
  // The clipboard is closed to pages on plain HTTP, where the selected address has to do.
  await navigator.clipboard?.writeText(linkTo("atom")).then(() => toast("Feed address copied"), () => {});
});
