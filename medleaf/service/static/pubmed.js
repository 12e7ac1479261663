import { copy } from "./clipboard.js";

const PUBMED = "https://pubmed.ncbi.nlm.nih.gov/";
const LONGEST_ADDRESS = 4000; // NCBI refuses long addresses, at a limit that it does not publish.

/** Point a link at this query in PubMed. One that is too long for an address is copied, for the user to paste there. */
export function linkToPubmed(link, query) {
  const address = `${PUBMED}?${new URLSearchParams({ term: query })}`;
  const fits = address.length <= LONGEST_ADDRESS;
  link.textContent = fits ? "Search PubMed" : "Copy, and open PubMed to paste it";
  link.onclick = fits ? null : () => copy(query, "the query");
  if (query) link.href = fits ? address : PUBMED;
  else link.removeAttribute("href");
}
