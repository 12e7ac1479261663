import pytest

from medleaf.errors import InputError


def test_a_bad_line_stops_only_itself(read):
    lines = ['{"id": "a", "title": "Go', "[1]", '{"name": "x"}', '{"title": {"en": "x"}}', '{"id": 0, "text": "Gout"}']
    records = read("\n".join(lines), "a.jsonl")
    assert [(record.article.id, record.problem.partition(" (")[0]) for record in records] == [
        ("line 1", "it is not valid JSON"),
        ("a.jsonl#2", "it is not a JSON object"),
        ("a.jsonl#3", """it has no "title" or "abstract" key; found 'name'"""),
        ("a.jsonl#4", "its title is not text"),
        ("0", ""),
    ]


def test_nulls_lists_of_sections_and_half_surrogates_are_read(texts):
    content = r'{"id": "a", "pmid": 5, "title": null, "abstract": ["One \ud83d.", "Two."], "score": NaN}'
    assert texts(content) == [("a", "", "One ?. Two.")]


@pytest.mark.parametrize("indent", ["", "\n"])
def test_a_citation_s_own_lists_are_not_taken_for_citations(texts, indent):
    content = f'{{{indent}"id": 1, "title": "Gout", "citations": [{{"id": 2, "title": "Cited"}}], "results": ["x"]}}'
    assert texts(content, "a.json") == [("1", "Gout", "")]


def test_a_titled_collection_gives_its_citations(texts):
    assert texts('{"title": "My set", "documents": [{"id": 1, "title": "Gout"}]}') == [("1", "Gout", "")]


def test_cut_json_is_refused(read):
    with pytest.raises(InputError, match="JSON is malformed or cut short"):
        read('{"articles": [\n{"pmid": "1", "title": "Gout"},\n{"pmid": "2"', "a.json")


def test_a_bad_escape_is_not_blamed_on_the_encoding(read):
    with pytest.raises(InputError, match="half of a surrogate pair"):
        read(r'[{"title": "Gout \udc00"}]', "a.json")
    with pytest.raises(InputError, match="--encoding"):
        read(b"[" + b" " * 100_000 + b'{"title": "Go\x81t"}]', "a.json")


def test_a_line_s_own_documents_are_not_taken_for_the_citations(texts):
    content = '{"id": 1, "title": "Gout", "documents": [{"title": "Appendix"}]}\n{"id": 2, "title": "Asthma"}\n'
    assert texts(content, "a.jsonl") == [("1", "Gout", ""), ("2", "Asthma", "")]


def test_only_the_key_that_is_tagged_must_hold_text(read):
    records = read('{"abstract": "It hurt.", "text": {"a": 1}}\n{"abstract": {"a": "It hurt."}, "text": ""}', "a.jsonl")
    assert [record.problem for record in records] == ["", "its abstract is not text"]


def test_csl_json_gives_names_and_dates(read):
    authors = '[{"family": "Ruiz", "non-dropping-particle": "de", "given": "Eva"}, {"literal": "Gout Group"}]'
    (record,) = read(
        f'[{{"title": "Gout", "type": "chapter", "author": {authors}, "issued": {{"date-parts": [[2021, 3]]}}}}]'
    )
    article = record.article
    assert (article.authors, article.year, article.kind) == (("de Ruiz, Eva", "Gout Group"), 2021, "CHAP")
