import pytest

from medleaf.captions.shorthand import read_note
from medleaf.captions.text import split_sentences


@pytest.mark.parametrize(
    ("note", "prose"),
    [
        ("Sm R effusion w/o PTX", "Small right effusion without pneumothorax"),
        ("Heart WNL\r\n\r\nLungs clear", "Heart within normal limits. Lungs clear"),
        ("1) ?PNA\n2) 5mm nodule", "Possible pneumonia. 5 mm nodule"),
        ("- B/L effusions, L>R", "Bilateral effusions, left greater than right"),
        ("No mass/nodule and/or scar", "No mass or nodule and/or scar"),
        ("There is a scar in the\nleft apex", "There is a scar in the left apex"),
        (
            "The cardiac and mediastinal contours are within normal\nlimits",
            "The cardiac and mediastinal contours are within normal limits",
        ),
        ("Mild left-sided scar, 1.5 cm", "Mild left-sided scar, 1.5 cm"),
    ],
)
def test_a_note_is_read_as_a_report_would_spell_it(note, prose):
    assert read_note(note) == split_sentences(prose)
