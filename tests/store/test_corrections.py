import pytest

from medleaf.article import Article
from medleaf.errors import InputError, NotFoundError
from medleaf.store import corrections
from medleaf.store.corrections import MAX_HEADINGS, Correction
from tests.support.corpus import BY_NAME, make_mesh

MESH = make_mesh()
TEXT = Article(
    title="Asthma \x00 in 𝛃 children", abstract="We gave aspirin.", year=2020, keywords=("wheeze",), pmid="7"
)


def names(headings):
    return [heading.name for heading in headings]


def test_headings_are_named_by_ui_name_or_entry_term_and_kept_once():
    term, named = next((one.terms[0], one.name) for one in BY_NAME.values() if one.terms and one.name != "Asthma")
    accepted = [BY_NAME["Asthma"].ui.lower(), " ASTHMA "]
    correction = Correction.checked(TEXT, MESH, accepted=accepted, rejected=[term], added=["asthma", "Ibuprofen"])
    assert (names(correction.applicable), names(correction.rejected)) == (["Asthma", "Ibuprofen"], [named])


@pytest.mark.parametrize(
    ("article", "lists", "message"),
    [
        (Article(title=" "), {"added": ["Asthma"]}, "needs a title"),
        (Article(title="x" * 100_001), {"added": ["Asthma"]}, "100,000 characters"),
        (TEXT, {}, "at least one heading"),
        (TEXT, {"added": ["Asthmaa"]}, "added: MeSH .* has no heading 'Asthmaa'"),
        (TEXT, {"added": ["Asthma"], "rejected": [BY_NAME["Asthma"].ui]}, "Asthma is rejected, and also"),
        (TEXT, {"added": ["Asthma"] * (MAX_HEADINGS + 1)}, "may name 1,000 headings"),
    ],
)
def test_a_bad_correction_is_refused_with_its_cause(article, lists, message):
    with pytest.raises(InputError, match=message):
        Correction.checked(article, MESH, **lists)


def test_corrections_are_saved_whole_listed_streamed_and_deleted(database, monkeypatch):
    monkeypatch.setattr(corrections, "_ROWS_A_READ", 2)
    correction = Correction.checked(TEXT, MESH, accepted=["Asthma"], rejected=["Humans"], added=["Aspirin"], model="v")
    with database.writing() as connection:
        saved = [corrections.add_correction(connection, correction) for _ in range(6)]
        corrections.delete_correction(connection, gone := saved.pop().id)
        saved.append(corrections.add_correction(connection, correction))
        assert corrections.get_correction(connection, saved[0].id).correction == correction
        assert corrections.list_corrections(connection, after=5, limit=2) == [saved[3], saved[2]]
        with pytest.raises(NotFoundError):
            corrections.delete_correction(connection, gone)
    assert list(corrections.every_correction(database)) == saved
    assert [one.number for one in saved] == [1, 2, 3, 4, 5, 7]
