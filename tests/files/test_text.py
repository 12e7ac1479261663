import pytest

from medleaf.errors import InputError, TooLargeError
from medleaf.files.options import Each

LONG = "Sailors with gout were followed for ten years. " * 4 + "Most recovered."


@pytest.mark.parametrize(
    ("content", "title", "abstract"),
    [
        ("Gout in\nsailors\n\nIt hurt,\nthey said.\n", "Gout in sailors", "It hurt, they said."),
        (f"Gout in sailors\n{LONG}", "Gout in sailors", LONG),
        ("Title: Gout\nAbstract: It hurt.", "Gout", "It hurt."),
        ("Gout\n\nAbstract\n\nIt hurt.", "Gout", "It hurt."),
        ("It hurt, they\nsaid, and it\nswelled, too.", "", "It hurt, they said, and it swelled, too."),
        ("BACKGROUND: Gout.\n\nRESULTS: It hurt.", "", "BACKGROUND: Gout. RESULTS: It hurt."),
        ("[18F]FDG uptake in gout", "", "[18F]FDG uptake in gout"),
        (
            "We read each\ntitle, abstract, and table\nwith care.",
            "",
            "We read each title, abstract, and table with care.",
        ),
    ],
)
def test_a_file_is_one_abstract_with_a_title_if_one_is_set_off(texts, content, title, abstract):
    assert texts(content, "a.txt") == [("a.txt", title, abstract)]


def test_each_line_or_paragraph_can_be_a_record(texts):
    content = "One\nmore.\n\n\nTwo.\n"
    assert texts(content, "a", each=Each.PARAGRAPH) == [("a#1", "", "One more."), ("a#2", "", "Two.")]
    assert [abstract for _, _, abstract in texts(content, each=Each.LINE)] == ["One", "more.", "Two."]


def test_too_much_text_for_one_abstract_names_the_option(read):
    with pytest.raises(TooLargeError, match="--each"):
        read(f"{LONG}\n" * 1000)


@pytest.mark.parametrize(
    ("content", "appearance"),
    [
        (
            "Title: Gout\nAbstract: it hurt.\n\nTitle: Asthma\nAbstract: wheeze.",
            "records that each have the field 'Title'",
        ),
        ("T1 Gout\nAU Ames\nYR 1999\n\n" * 2, "records that each have the field"),
        ("Ames, B. (1999). Gout. Toes, 1.\n" * 3, "a list of references"),
        (
            "1. Ames B. Gout. Toes. 1999;1:2.\n2. Diaz E. Gout. Toes. 2001 May;3:4.\n3. Eze F. doi:10.1000/x",
            "references",
        ),
        (f"Gout\n{LONG * 3}\n\nAsthma\n{LONG * 3}", "several abstracts"),
        ("Gout in sailors\nAsthma in toddlers\nStroke at sea\nAcne in teenagers", "on each line"),
        ("Gout in sailors\nAsthma in toddlers: a cohort study\nStroke at sea", "on each line"),
        ("".join(f"Trial {i} of rest.\n" for i in range(9)) + "mRNA vaccines for sailors.", "on each line"),
        ("".join(f"{i}. Gout in sailors who\nate on board.\n\n" for i in range(5)), "in each paragraph"),
        (f"{LONG * 5}\n{LONG * 6}", "several abstracts"),
        ("gout in sailors\n" * 1000, "several abstracts"),
    ],
)
def test_many_citations_are_one_text_only_if_the_user_says_so(read, content, appearance):
    with pytest.raises(InputError, match=f"it looks like .*{appearance}.*--each"):
        read(content)
    assert len(read(content, each=Each.FILE)) == 1


def test_a_long_structured_abstract_is_one_text(read):
    sections = "\n\n".join(f"{label}: {LONG * 3}" for label in ("Context", "Methods", "Results", "Conclusions"))
    assert len(read(f"Gout in sailors\n\n{sections}")) == 1
