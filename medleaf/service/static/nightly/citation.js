// One stored article: its citation, and Medleaf's indexing beside NLM's.

import { el } from "../dom.js";

const SHOWN_AUTHORS = 12;

const link = (href, text) => el("a", { href, target: "_blank", rel: "noopener noreferrer" }, text);

/** `narrow(by, term)` is called when a heading is pressed. */
export function articleItem(article, narrow) {
  const names = (records) => records.map((record) => record.name);
  const doi = article.doi && link(`https://doi.org/${article.doi.split("/").map(encodeURIComponent).join("/")}`, `doi:${article.doi}`);
  return el("li", {},
    el("h3", {}, article.title || "No title"),
    article.authors.length > 0 && el("p", { class: "authors" }, authorsOf(article)),
    el("p", { class: "hint source" },
      el("span", {}, sourceOf(article)),
      link(`https://pubmed.ncbi.nlm.nih.gov/${article.pmid}/`, `PMID ${article.pmid}`),
      doi || null,
      el("span", {}, `Entered PubMed ${article.entered}`),
    ),
    el("div", { class: "indexing" },
      indexing("Medleaf", article.tags, names(article.suggested_publication_types), names(article.supplementary), "No headings found", narrow),
      indexing("NLM", article.nlm_headings, article.publication_types, names(article.nlm_supplementary), "Not indexed yet", narrow),
    ),
    el("details", {},
      el("summary", {}, article.abstract ? "Abstract" : "Details"),
      el("p", { class: "abstract" }, article.abstract),
      article.authors.length > SHOWN_AUTHORS && el("p", { class: "hint" }, `Authors: ${article.authors.join("; ")}`),
      article.keywords.length > 0 && el("p", { class: "hint" }, `Keywords: ${article.keywords.join("; ")}`),
      el("p", { class: "hint" }, article.language && `Language: ${article.language}. `, `Tagged by ${article.model}.`),
    ),
  );
}

function authorsOf({ authors }) {
  return authors.slice(0, SHOWN_AUTHORS).join("; ") + (authors.length > SHOWN_AUTHORS ? "; et al." : "");
}

/** As PubMed cites: Lancet. 2026 Jan 5;407(10523):12-19. */
function sourceOf({ journal, date_published, year, volume, issue, pages }) {
  const place = `${volume}${issue && `(${issue})`}`;
  return [journal, `${date_published || year || ""}${place && `;${place}`}${pages && `:${pages}`}`].filter(Boolean).join(". ");
}

function indexing(indexer, headings, types, concepts, none, narrow) {
  const chip = (text, term, { major, score } = {}) => {
    const onclick = () => narrow(indexer.toLowerCase(), term);
    return el("button", { class: major ? "chip major" : "chip", title: score ? `Score ${score.toFixed(2)}` : null, onclick }, text);
  };
  const heading = (one) => chip([one, ...one.qualifiers].map(({ name }) => name).join(" / "), one.name, one);
  const row = (label, names, tag) =>
    names.length > 0 && el("div", { class: "row" }, el("span", { class: "hint" }, label), names.map((name) => chip(name, `${name}[${tag}]`)));
  return el("section", { "aria-label": `${indexer}'s indexing` },
    el("h4", {}, indexer),
    headings.length ? el("div", { class: "row" }, headings.map(heading)) : el("p", { class: "hint" }, none),
    row("Types", types, "pt"),
    row("Concepts", concepts, "nm"),
  );
}
