import pytest

from medleaf.errors import InputError
from medleaf.mesh.records import Descriptor
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.strategy.blocks import Block, Term, checked
from medleaf.strategy.syntax import Queries, write_queries

NAMES = ["Asthma", "Marijuana Use", "Benzo(a)pyrene", "Wounds and Injuries", "Raynaud's Disease", "Diabetes, Type 2"]
MESH = Thesaurus(
    [
        *(Descriptor(f"D{i}", name, (f"C0{i}",), ()) for i, name in enumerate(NAMES)),
        Descriptor("D9", "Monkeypox", ("C09",), ("Mpox",), newer_name="Mpox"),
    ],
    2024,
)


def queries(*blocks):
    return write_queries(checked([Block("", terms) for terms in blocks], MESH))


@pytest.mark.parametrize(
    ("term", "pubmed", "ovid", "cochrane"),
    [
        (Term("heading", "asthma", True), '"Asthma"[mh]', 'exp "Asthma"/', '[mh "Asthma"]'),
        (Term("heading", "D0"), '"Asthma"[mh:noexp]', '"Asthma"/', '[mh ^"Asthma"]'),
        *((Term("heading", n, True), f'"{n}"[mh]', f'exp "{n}"/', f'[mh "{n}"]') for n in NAMES if "(" not in n),
        (Term("heading", NAMES[2], True), '"Benzo a pyrene"[mh]', 'exp "Benzo(a)pyrene"/', '[mh "Benzo(a)pyrene"]'),
        (Term("heading", "Monkeypox", True), '"Mpox"[mh]', 'exp "Mpox"/', '[mh "Mpox"]'),
        (Term("concept", "A & B (x), y"), '"A B x , y"[nm]', '"A & B (x), y".nm,rs,ps.', '"a b x y":kw'),
        (Term("text", "Back pain"), '"back pain"[tiab]', '"back pain".ti,ab,kf.', '"back pain":ti,ab,kw'),
        (Term("text", "use"), '"use"[tiab]', '"use".ti,ab,kf.', '"use":ti,ab,kw'),
        (Term("text", "wheez*"), '"wheez*"[tiab]', '"wheez*".ti,ab,kf.', "(wheez*):ti,ab,kw"),
        (
            Term("text", "breast-feed*"),
            '"breast feed*"[tiab]',
            '"breast feed*".ti,ab,kf.',
            "(breast NEXT feed*):ti,ab,kw",
        ),
        (
            Term("text", "near AND miss*"),
            '"near and miss*"[tiab]',
            '"near and miss*".ti,ab,kf.',
            '("near" NEXT "and" NEXT miss*):ti,ab,kw',
        ),
        (Term("text", "“Ménière’s” $4?#"), '"meniere s 4"[tiab]', '"meniere s 4".ti,ab,kf.', '"meniere s 4":ti,ab,kw'),
        (Term("text", 'a"[pt]) OR (b'), '"a pt or b"[tiab]', '"a pt or b".ti,ab,kf.', '"a pt or b":ti,ab,kw'),
    ],
)
def test_a_name_stays_one_term_in_each_syntax(term, pubmed, ovid, cochrane):
    assert queries([term]) == Queries(f"({pubmed})", f"({ovid})", f"({cochrane})")


def test_every_block_is_bracketed_and_an_empty_one_is_left_out():
    a, b, c = (Term("text", word) for word in "abc")
    assert queries([a, b, a], [], [c]) == Queries(
        '("a"[tiab] OR "b"[tiab]) AND ("c"[tiab])',
        '("a".ti,ab,kf. OR "b".ti,ab,kf.) AND ("c".ti,ab,kf.)',
        '("a":ti,ab,kw OR "b":ti,ab,kw) AND ("c":ti,ab,kw)',
    )


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        *(([Term("text", text)], "an asterisk must end") for text in ("cat*", "*itis", "colo*r", "pain**", "pain *")),
        ([Term("text", "?!")], "no word"),
        ([Term("heading", "Syndrome X9")], "no heading 'Syndrome X9'"),
        ([Term("text", f"word{i}*") for i in range(257)], "at most 256 asterisks"),
    ],
)
def test_a_term_that_a_database_would_misread_is_refused(terms, cause):
    with pytest.raises(InputError, match=cause):
        queries(terms)
