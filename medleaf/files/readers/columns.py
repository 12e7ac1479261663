"""What the columns of a table, or the keys of a JSON object, mean."""

from collections.abc import Iterable

from medleaf.files.fields import FieldNames
from medleaf.files.readers.citation import citation
from medleaf.files.records import Field, Record

# The names that the databases and reference managers in docs/files.md use.
NAMES = FieldNames(
    id="id",
    pmid="pmid, pubmed id, medline pmid, ids.pmid, pubmed, pm",
    accession="accession number, accession, ui, unique identifier, an",
    key="central id, cochrane review id, nct number, trial id, lens id, pui, embase accession id, key, eid, ut, "
    "ut unique wos id, record number, record id, reference id, ref id, study id, article id, document id, "
    "publication id, work id, covidence #",
    title="title, article title, document title, primary title, title primary, item title, paper title, study title, "
    "brief title, public title, official title, scientific title, display name, titles, ti, t1",
    abstract="abstract, abstract note, abstract text, article abstract, brief summary, notes abstract, abstracts, ab, "
    "n2, text",
    author_list="author full names, authors, author, author names, authors primary, authorships.author.display_name, "
    "authorships.raw_author_name, contributors, fa, au",
    editors="editors, editor, book editors, authors secondary",
    affiliations="affiliations, author affiliations, addresses, author address, authorships.institutions.display_name",
    journal="journal, journal/book, publication title, source title, journal name, journal title, secondary title, "
    "periodical full, container-title, primary_location.source.display_name, pubtitle, title secondary, jn, "
    "publication",
    source="source, so",
    journal_abbreviation="journal_abbreviation, abbreviated source title, periodical abbrev, journal iso abbreviation",
    original_title="original_title, original foreign title",
    year="year, publication year, year of publication, published year, pub year, py, yr",
    date="date, publication date, date published, date of publication, pubdate, issued, cover date, first posted, "
    "date registration",
    volume="volume, journal volume, biblio.volume, vl",
    issue="issue, issue number, journal issue, biblio.issue",
    pages="pages, page, pagination, first page, start page, page start, biblio.first_page, bp",
    last_page="last page, end page, page end, other pages, biblio.last_page, ep",
    publisher="publisher",
    doi="doi, item doi, do, di, digital object identifier",
    pmcid="pmcid",
    issn="issn, issns, issn/isbn, primary_location.source.issn_l, isbn",
    url="url, study url, link, plink, web address, external url",
    language="language, article language, language of original document",
    kind="reference_type, item type, type, content type, publication type",
    keywords="keywords, author keywords, manual tags, subjects, keywords plus, keyword, kw",
    headings="nlm_headings, mesh terms, mesh major, mesh",
    publication_types="nlm_publication_types",
    supplementary="nlm_supplementary",
    database="database, db, library catalog, long db name",
    notes="notes, extra, note",
)
RESULT_COLUMNS = (
    "mesh_headings",
    "mesh_major",
    "mesh_uis",
    "mesh_scores",
    "mesh_qualifiers",
    "mesh_publication_types",
    "mesh_supplementary",
    "mesh_possible_rct",
    "mesh_model",
    "mesh_problem",
)


def record_from_columns(fields: Iterable[Field], names: FieldNames = NAMES) -> Record:
    """The columns of an earlier tagging are dropped. Without `mesh_model`, columns of those names are the user's."""
    given = tuple(fields)
    if any(name == "mesh_model" for name, _ in given):
        given = tuple(field for field in given if field[0] not in RESULT_COLUMNS)
    given = tuple((f"{name} (yours)" if name in RESULT_COLUMNS else name, value) for name, value in given)
    return Record(citation(given, names, own_id_first=True), "columns", given)
