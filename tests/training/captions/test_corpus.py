import gzip
import io
import tarfile
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from medleaf.captions.text import split_sentences
from medleaf.errors import InputError, TrainingError
from medleaf.training.captions.corpus import read_corpus
from medleaf.training.captions.report import Report
from tests.support.captions import make_reports, write_reports

OPENI = [
    (1, ["Normal."], "Lungs clear, heart small.", "Nothing amiss."),
    (2, ["Cardiomegaly/mild", "Opacity/lung"], "", "A big heart."),
    (3, ["normal"], "", ""),
    (10, ["Spine/degenerative", "normal"], "Worn spine.", ""),
]
EXPECTED = [
    Report("Lungs clear, heart small.", "Nothing amiss.", "normal", "valid", ("Normal.",)),
    Report("A big heart.", "", "cardiomegaly", "train", ("Cardiomegaly/mild", "Opacity/lung")),
    Report("Worn spine.", "", "other", "test", ("Spine/degenerative", "normal")),
]


def archive(members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, text in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(text.encode())
            tar.addfile(info, io.BytesIO(text.encode()))
    return packed.getvalue()


def report_xml(number, terms, findings, impression):
    return (
        f'<eCitation><uId id="CXR{number}"/><MedlineCitation><Article><Abstract>'
        f'<AbstractText Label="INDICATION">Cough.</AbstractText>'
        f'<AbstractText Label="FINDINGS">{findings}</AbstractText>'
        f'<AbstractText Label="IMPRESSION">{impression}</AbstractText></Abstract></Article></MedlineCitation>'
        f"<MeSH>{''.join(f'<major>{term}</major>' for term in terms)}"
        "<automatic>Cardiomegaly</automatic></MeSH></eCitation>"
    )


def read(tmp_path, content, **options):
    path = tmp_path / "reports"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_corpus(path, **options)


def test_the_archive_and_its_table_give_the_same_reports(tmp_path):
    members = {f"ecgen-radiology/{report[0]}.xml": report_xml(*report) for report in reversed(OPENI)}
    from_archive = read(tmp_path, archive(members | {"ecgen-radiology/._1.xml": "\0"}))
    rows = [(number, ";".join(terms), findings, impression) for number, terms, findings, impression in OPENI]
    from_table = read_corpus(write_reports(tmp_path / "t.csv", rows, ("uid", "MeSH", "findings", "impression")))
    assert from_archive.reports == from_table.reports == EXPECTED
    assert from_archive.empty == from_table.empty == 1
    assert from_archive.labels == ("normal", "cardiomegaly", "other")


CLEAN = 'text,label\n"Scar, left apex.",Scar\nClear lungs.,Healthy\nOld scar.,Scar\n'


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        gzip.compress(CLEAN.encode()),
        CLEAN.replace(",Scar\n", ",Scar.\n", 1).replace("Healthy", "Ｈealthy"),
        "Report\nMy study, 2024\n\n" + CLEAN + ",\n\n",
        "LABEL ; Caption\nScar;Scar, left apex.\n Healthy ;Clear lungs.\nscar;Old scar.\n",
        'id\tText\tClass\n1\t"Scar,\nleft apex."\tScar\n2\tClear lungs.\tHealthy\n'
        "id\tText\tClass\n3\tOld scar.\tScar\t\n",
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    corpus = read(tmp_path, content)
    assert [(report.caption, report.label) for report in corpus.reports] == [
        ("Scar, left apex.", "Scar"),
        ("Clear lungs.", "Healthy"),
        ("Old scar.", "Scar"),
    ]
    assert corpus.fingerprint == read(tmp_path, CLEAN).fingerprint


def test_one_column_keeps_its_commas(tmp_path):
    corpus = read(tmp_path, "text\nScar, left apex.\n")
    assert (corpus.reports[0].caption, corpus.labels) == ("Scar, left apex.", ())


def test_another_encoding_is_read_when_it_is_named(tmp_path):
    content = "text,label\nŤažký edém.,a\n".encode("cp1250")
    with pytest.raises(InputError, match="--encoding"):
        read(tmp_path, content)
    with pytest.raises(InputError, match="not a known text encoding"):
        read(tmp_path, content, encoding="klingon")
    assert read(tmp_path, content, encoding="cp1250").reports[0].caption == "Ťažký edém."


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no column is named text"),
        ("Clear lungs.,normal\n", "no column is named text"),
        ("text,label\nScar, left apex.,other\n", "line 2 has more cells"),
        ('text,label\nFine.,a\n"Scar,b\nClear.,a\n', "line 3 .* quotation"),
        ("uid,MeSH,findings\nabc,normal,Clear.\n", "line 2 has 'abc'"),
        ("text,label\n" + "Scar. " * 17_000 + ",a\n", "over 100,000 characters"),
        (gzip.compress(b"text,label\n" + b"a,b\n" * (9 << 20)), "times its size"),
        (archive({"1.xml": "<eCitation>"}), "1.xml is malformed"),
        (archive({"1.xml": "<other/>"}), "1.xml has '' where a report number"),
        (archive({"1.png": "picture"}), "no XML reports"),
        (archive({f"{n}.xml": report_xml(n, [], f"Scar {n}.", "") for n in range(99)})[:-300], "cut short"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "archive",
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=50)
@given(st.lists(st.text(alphabet='ab ,;"\n\t|.', max_size=20), max_size=8))
def test_any_text_that_a_spreadsheet_writes_is_read_back(tmp_path, texts):
    corpus = read_corpus(write_reports(tmp_path / "t.csv", [(text, "x") for text in texts]))
    assert [report.caption for report in corpus.reports] == [" ".join(t.split()) for t in texts if split_sentences(t)]


def test_copies_of_a_report_share_a_split(tmp_path):
    reports = make_reports(300)
    corpus = read_corpus(
        write_reports(tmp_path / "t.csv", reports + [(text.upper(), label) for text, label in reports])
    )
    splits = [report.split for report in corpus.reports]
    assert splits[:300] == splits[300:]
    assert 0.7 < splits.count("train") / 600 < 0.9


@pytest.mark.parametrize(
    ("reports", "message"),
    [
        (make_reports(40), "at least 100 and 10"),
        ([(text, "same") for text, _ in make_reports(300)], "1 different labels.*--unconditional"),
        ([*make_reports(300), ("Clear.", "")], "1 of the reports .* no label, the first 'Clear.'"),
        ([*make_reports(300), ("Clear.", "nromal")], "'nromal' has"),
    ],
)
def test_a_corpus_that_cannot_be_trained_on_says_why(tmp_path, reports, message):
    with pytest.raises(TrainingError, match=message):
        read_corpus(write_reports(tmp_path / "t.csv", reports)).require_trainable(by_label=True)


def test_the_real_collection(data_dir):
    from_archive = read_corpus(data_dir / "openi" / "NLMCXR_reports.tgz")
    from_table = read_corpus(data_dir / "openi" / "indiana_reports.csv")
    assert (len(from_archive.reports), from_archive.empty) == (3927, 28)
    assert Counter(report.label for report in from_table.reports) == {
        "normal": 1354,
        "cardiomegaly": 345,
        "other": 2127,
    }
    assert len(set(from_table.reports) - set(from_archive.reports)) < 40
