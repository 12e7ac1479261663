from medleaf.article import Concept, Heading, Qualifier


def test_records_are_told_apart_with_or_without_blank_lines_and_pmids(texts):
    content = "PMID- 1\nTI  - One\nPMID- 2\nTI  - Two\n\nOWN - NLM\nTI  - Three\nAB  - Of\nanti- and pro-drugs.\n"
    assert texts(content, "a.nbib") == [
        ("1", "One", ""),
        ("2", "Two", ""),
        ("a.nbib#3", "Three", "Of anti- and pro-drugs."),
    ]


def test_only_an_english_other_abstract_stands_in(texts):
    content = "PMID- 1\nTI  - Gout\nOAB - Publisher: La goutte.\nOABL- fre\nOAB - Publisher: It hurt.\nOABL- eng\n"
    assert texts(content) == [("1", "Gout", "It hurt.")]


def test_a_whole_book_has_the_book_s_title(read):
    (record,) = read("PMID- 1\nBTI - On gout\nDP  - 2010 Mar\n")
    assert (record.article.title, record.article.year, record.article.kind) == ("On gout", 2010, "BOOK")


def test_a_blank_line_inside_a_record_does_not_give_its_abstract_to_the_next(texts):
    content = "PMID- 1\nTI  - One\n\nAB  - First.\nPMID- 2\nTI  - Two\n"
    assert texts(content) == [("1", "One", "First."), ("2", "Two", "")]


def test_nlm_s_indexing_is_read(read):
    lines = ["PMID- 1", "TI  - Gout", "PT  - Review", "RN  - 63CZ7GJN5I (Allopurinol)", "RN  - 0 (lesinurad)"]
    lines += ["RN  - Rare gout", "MH  - *Allopurinol", "MH  - Gout/blood/*drug", "      therapy", "MH  - Humans"]
    (record,) = read("\n".join([*lines, "OT  - toe"]))
    article = record.article
    assert article.headings == (
        Heading("", "Allopurinol", True),
        Heading("", "Gout", True, (Qualifier("", "blood", False), Qualifier("", "drug therapy", True))),
        Heading("", "Humans", False),
    )
    assert article.supplementary == (Concept("", "lesinurad"), Concept("", "Rare gout"))
    assert (article.publication_types, article.keywords) == (("Review",), ("toe",))


def test_a_group_does_not_displace_authors_known_only_by_initials(read):
    (record,) = read("PMID- 1\nTI  - Gout\nAU  - Ames BC\nCN  - Gout Group\n")
    assert record.article.authors == ("Ames, BC", "Gout Group")


def test_a_stray_line_between_records_joins_neither(texts):
    assert texts("PMID- 1\nTI  - One\n\nPage 2\nPMID- 2\nTI  - Two\n") == [("1", "One", ""), ("2", "Two", "")]
