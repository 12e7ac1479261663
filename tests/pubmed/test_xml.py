import gzip
import io
from datetime import date
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medleaf.article import Article, Concept, Heading, Qualifier
from medleaf.errors import InputError, TooLargeError
from medleaf.pubmed import xml
from medleaf.pubmed.xml import BadRecord, Citation, Deletion, read_pubmed_xml, record_elements
from medleaf.runtime.gzipped import open_maybe_gzip


def record(article="", after="", pmid="<PMID>7</PMID>"):
    return (
        f"<PubmedArticle><MedlineCitation>{pmid}<Article>{article}</Article>{after}</MedlineCitation></PubmedArticle>"
    )


def stream(*records, prolog=""):
    return io.BytesIO(f"{prolog}<PubmedArticleSet>{''.join(records)}</PubmedArticleSet>".encode())


def article(inside="", after=""):
    (citation,) = read_pubmed_xml(stream(record(inside, after)))
    return citation.article


def test_a_full_record_is_read_by_exact_paths():
    (citation,) = read_pubmed_xml(
        stream("""<PubmedArticle><MedlineCitation Status="MEDLINE" IndexingMethod="Automated">
        <PMID Version="2">41</PMID><DateRevised><Year>2024</Year><Month>02</Month><Day>29</Day></DateRevised>
        <Article><Journal><JournalIssue><PubDate><MedlineDate>Winter 1998-1999</MedlineDate></PubDate></JournalIssue>
        <Title>Gout notes</Title></Journal><ArticleTitle>Gout in sailors.</ArticleTitle>
        <Abstract><AbstractText>It hurt.</AbstractText><CopyrightInformation>Ours.</CopyrightInformation></Abstract>
        <PublicationTypeList><PublicationType>Review</PublicationType></PublicationTypeList></Article>
        <CommentsCorrectionsList><CommentsCorrections><PMID>99</PMID></CommentsCorrections></CommentsCorrectionsList>
        </MedlineCitation><PubmedData><History>
        <PubMedPubDate PubStatus="pubmed"><Year>1999</Year><Month>1</Month><Day>1</Day></PubMedPubDate>
        <PubMedPubDate PubStatus="entrez"><Year>2001</Year><Month>3</Month><Day>4</Day></PubMedPubDate>
        </History></PubmedData></PubmedArticle>""")
    )
    expected = Article(
        id="41",
        pmid="41",
        date="Winter 1998-1999",
        title="Gout in sailors.",
        abstract="It hurt.",
        journal="Gout notes",
        year=1998,
        publication_types=("Review",),
    )
    assert citation == Citation(expected, 41, 2, date(2001, 3, 4), date(2024, 2, 29), "MEDLINE", "Automated")


def test_a_heading_is_major_by_its_descriptor_or_a_qualifier_and_unknown_without_flags():
    headings = """<MeshHeadingList>
    <MeshHeading><DescriptorName UI="D1" MajorTopicYN="Y">A</DescriptorName></MeshHeading>
    <MeshHeading><DescriptorName UI="D2" MajorTopicYN="N">B</DescriptorName>
      <QualifierName UI="Q1" MajorTopicYN="N">x</QualifierName>
      <QualifierName UI="Q2" MajorTopicYN="Y">y</QualifierName></MeshHeading>
    <MeshHeading><DescriptorName UI="D3" MajorTopicYN="N">C</DescriptorName></MeshHeading>
    <MeshHeading><DescriptorName UI="D4">D</DescriptorName></MeshHeading></MeshHeadingList>"""
    assert article(after=headings).headings == (
        Heading("D1", "A", True),
        Heading("D2", "B", True, (Qualifier("Q1", "x", False), Qualifier("Q2", "y", True))),
        Heading("D3", "C", False),
        Heading("D4", "D", None),
    )


def test_the_citation_is_read():
    read = article(
        """<Journal><ISSN>1234-5678</ISSN><JournalIssue><Volume>4</Volume><Issue>2</Issue></JournalIssue></Journal>
        <Pagination><StartPage>11</StartPage><EndPage>19</EndPage></Pagination><Language>eng</Language><AuthorList>
        <Author><LastName>Ames</LastName><ForeName>Beth C</ForeName><Initials>BC</Initials>
        <AffiliationInfo><Affiliation>Leeds</Affiliation></AffiliationInfo></Author>
        <Author ValidYN="N"><LastName>Amis</LastName></Author>
        <Author><CollectiveName>Gout Group</CollectiveName></Author></AuthorList>""",
        "<KeywordList><Keyword>toe</Keyword></KeywordList><KeywordList><Keyword>urate</Keyword></KeywordList>",
    )
    assert (read.authors, read.affiliations) == (("Ames, Beth C", "Gout Group"), ("Leeds",))
    assert (read.volume, read.issue, read.pages, read.issn, read.language) == ("4", "2", "11-19", "1234-5678", "eng")
    assert read.keywords == ("toe", "urate")


def test_supplementary_concepts_are_the_c_records_of_both_lists_and_unknown_without_either():
    lists = """<ChemicalList><Chemical><NameOfSubstance UI="D1">A</NameOfSubstance></Chemical>
    <Chemical><RegistryNumber>0</RegistryNumber><NameOfSubstance UI="C1">b</NameOfSubstance></Chemical></ChemicalList>
    <SupplMeshList><SupplMeshName Type="Disease" UI="C2">c</SupplMeshName></SupplMeshList>"""
    assert article(after=lists).supplementary == (Concept("C1", "b"), Concept("C2", "c"))
    assert article(after="<ChemicalList/>").supplementary == ()
    assert article().supplementary is None


@pytest.mark.parametrize("english", ["", "<ArticleTitle/>", "<ArticleTitle>[Not Available].</ArticleTitle>"])
def test_the_original_title_stands_in_for_a_missing_one(english):
    assert article(f"{english}<VernacularTitle>La goutte.</VernacularTitle>").title == "La goutte."


def test_a_doi_is_found_in_elocationid_unless_it_is_marked_invalid():
    wrong = '<ELocationID EIdType="doi" ValidYN="N">10.1/wrong</ELocationID>'
    assert article(f'{wrong}<ELocationID EIdType="doi">10.1/right</ELocationID>').doi == "10.1/right"
    listed = '<PubmedData><ArticleIdList><ArticleId IdType="doi">10.1/wrong</ArticleId></ArticleIdList></PubmedData>'
    (citation,) = read_pubmed_xml(stream(record(wrong).replace("</PubmedArticle>", f"{listed}</PubmedArticle>")))
    assert citation.article.doi == ""


def test_a_whole_book_has_its_authors_editors_and_doi():
    (citation,) = read_pubmed_xml(
        stream("""<PubmedBookArticle><BookDocument><PMID>5</PMID>
        <ArticleIdList><ArticleId IdType="doi">10.1/book</ArticleId></ArticleIdList><Book><BookTitle>Gout</BookTitle>
        <AuthorList Type="authors"><Author><LastName>Ames</LastName></Author></AuthorList>
        <AuthorList Type="editors"><Author><LastName>Diaz</LastName></Author></AuthorList>
        </Book></BookDocument></PubmedBookArticle>""")
    )
    book = citation.article
    assert (book.kind, book.authors, book.editors, book.doi) == ("BOOK", ("Ames",), ("Diaz",), "10.1/book")


def test_sections_are_joined_with_their_labels():
    sections = """<Abstract><AbstractText Label="UNLABELLED">One.</AbstractText><AbstractText Label="">Two.
    </AbstractText><AbstractText Label="AIMS:">Three.</AbstractText><AbstractText Label="EMPTY"/></Abstract>"""
    assert article(sections).abstract == "One. Two. AIMS: Three."


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<i>E. coli</i> and CO<sub>2</sub>, Ca<sup>2+</sup>", "E. coli and CO2, Ca2+"),
        ("10<sup>5</sup> cells<!-- sic -->\u2009each", "10^5 cells each"),
        (
            """at <m:math xmlns:m="http://www.w3.org/1998/Math/MathML"> <m:semantics> <m:mi>T</m:mi> <m:mn>2</m:mn>
            <m:annotation>T_2</m:annotation></m:semantics> </m:math> weighting""",
            "at T2 weighting",
        ),
        ("[Not Available].", ""),
        ("[18F]FDG uptake", "[18F]FDG uptake"),
    ],
)
def test_markup_is_flattened(markup, text):
    assert article(f"<ArticleTitle>{markup}</ArticleTitle>").title == text


def test_an_english_other_abstract_stands_in_for_a_missing_one():
    others = """<OtherAbstract Language="fre"><AbstractText>La goutte.</AbstractText></OtherAbstract>
    <OtherAbstract Type="plain-language-summary"><AbstractText>Sore toes.</AbstractText></OtherAbstract>
    <OtherAbstract Type="Publisher"><AbstractText>Gout.</AbstractText></OtherAbstract>"""
    assert article(after=others).abstract == "Gout."
    assert article("<Abstract><AbstractText>Main.</AbstractText></Abstract>", others).abstract == "Main."


def test_books_bad_records_and_deletions_come_in_file_order():
    book = """<PubmedBookArticle><BookDocument><PMID>5</PMID><Book><BookTitle>On gout</BookTitle>
    <PubDate><Year>2010</Year></PubDate></Book></BookDocument></PubmedBookArticle>"""
    deletions = '<DeleteCitation><PMID Version="1">8</PMID><PMID Version="3">9</PMID></DeleteCitation>'
    assert list(read_pubmed_xml(stream(book, record(pmid="<PMID>x1</PMID>"), record(pmid=""), deletions))) == [
        Citation(Article(id="5", pmid="5", kind="BOOK", title="On gout", date="2010", year=2010), 5),
        BadRecord("x1", "its PMID or version is not a valid number"),
        BadRecord("line 2", "it has no PMID"),
        Deletion(8, 1),
        Deletion(9, 3),
    ]


def test_entities_are_never_expanded_and_the_dtd_is_never_read(tmp_path):
    secret = tmp_path / "secret.dtd"
    secret.write_text('<!ENTITY leak "leaked">')
    titled = record("<ArticleTitle>a &leak; b</ArticleTitle>")
    (citation,) = read_pubmed_xml(stream(titled, prolog=f'<!DOCTYPE PubmedArticleSet SYSTEM "{secret.as_uri()}">'))
    assert citation.article.title == "a &leak; b"
    for declaration in ('"leaked"', f'SYSTEM "{secret.as_uri()}"'):
        with pytest.raises(InputError, match="declares entities"):
            next(read_pubmed_xml(stream(titled, prolog=f"<!DOCTYPE PubmedArticleSet [<!ENTITY leak {declaration}>]>")))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "malformed or cut short"),
        (b"<html><body>Busy</body></html>", "no PubmedArticleSet"),
        (b"<eFetchResult><ERROR>No ids</ERROR></eFetchResult>", "error reply.*No ids"),
        (b"<PubmedArticleSet>&nbsp;</PubmedArticleSet>", "nbsp"),
        (b"<PubmedArticleSet>" + b"<i>" * 300, "nested more than"),
    ],
)
def test_what_is_not_pubmed_xml_is_refused_by_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        list(read_pubmed_xml(io.BytesIO(content)))


def test_an_endless_record_is_refused_while_reading(monkeypatch):
    monkeypatch.setattr(xml, "MAX_RECORD_TAGS", 20_000)
    source = stream(record("<i/>" * 200_000))
    with pytest.raises(TooLargeError):
        list(read_pubmed_xml(source))
    assert source.tell() < 200_000


def test_read_records_are_let_go():
    earlier = [element.getparent().index(element) for element in record_elements(stream(*[record()] * 3000))]
    assert (len(earlier), max(earlier)) == (3000, 1)


def test_gzip_is_known_by_content_and_its_damage_is_named(tmp_path):
    path = tmp_path / "update.xml"
    packed = gzip.compress(stream(record()).getvalue())
    path.write_bytes(packed)
    with open_maybe_gzip(path) as file:
        assert [citation.pmid for citation in read_pubmed_xml(file)] == [7]
    path.write_bytes(packed[:-6])
    with open_maybe_gzip(path) as file, pytest.raises(InputError, match="gzip"):
        list(read_pubmed_xml(file))


@given(st.lists(st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn"])), min_size=1, max_size=4), st.data())
def test_any_text_comes_back_and_any_cut_is_noticed(texts, data):
    records = (record(f"<Abstract><AbstractText>{escape(text)}</AbstractText></Abstract>") for text in texts)
    whole = stream(*records).getvalue()
    read = [citation.article.abstract for citation in read_pubmed_xml(io.BytesIO(whole))]
    assert read == [" ".join(text.split()) for text in texts]
    with pytest.raises(InputError):
        list(read_pubmed_xml(io.BytesIO(whole[: data.draw(st.integers(0, len(whole) - 1))])))
