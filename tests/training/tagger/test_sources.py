import gzip
from dataclasses import replace

from medleaf.training.tagger.sources import article_files, indexed_articles, with_uis
from tests.support.corpus import make_articles, make_mesh, write_pubmed_xml


def test_a_revision_replaces_a_record_and_a_deletion_removes_it(tmp_path):
    kept, revised, deleted, unindexed = make_articles(4)
    write_pubmed_xml(tmp_path / "pubmed26n0001.xml.gz", [kept, revised, deleted, unindexed])
    update = write_pubmed_xml(tmp_path / "update", [replace(revised, title="Revised"), replace(unindexed, headings=())])
    deletion = f"<DeleteCitation><PMID>{deleted.id}</PMID></DeleteCitation></PubmedArticleSet>".encode()
    xml = update.read_bytes().replace(b"</PubmedArticleSet>", deletion)
    (tmp_path / "pubmed26n0002.xml.gz").write_bytes(gzip.compress(xml))
    (tmp_path / "pubmed26n0002.xml.gz.md5").write_text("MD5")
    assert [one.title for one in indexed_articles(article_files([tmp_path]))] == [kept.title, "Revised"]


def test_a_format_that_gives_only_names_is_learnt_from(tmp_path):
    (tmp_path / "export.nbib").write_text(
        "PMID- 7\nTI  - Wheeze\nRN  - 0 (zorbafen)\nRN  - 0 (Aspirin)\nMH  - Asthma/*drug therapy\nMH  - Dragons\n"
    )
    [article] = with_uis(indexed_articles([tmp_path / "export.nbib"]), make_mesh())
    [asthma] = article.headings
    assert (asthma.ui, asthma.major, [one.ui for one in asthma.qualifiers]) == ("D001249", True, ["Q000188"])
    assert [one.ui for one in article.supplementary] == ["C000001"]
