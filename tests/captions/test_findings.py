import pytest
from hypothesis import given
from hypothesis import strategies as st

from medleaf.captions.findings import FINDINGS, mentions, plainly_asserted
from medleaf.captions.order import Order
from medleaf.captions.text import split_sentences
from medleaf.errors import InputError


def read(text):
    return mentions(split_sentences(text))


@pytest.mark.parametrize(
    ("text", "asserted"),
    [
        ("A tiny effusion lies on the left, with adjacent atelectasis", {"pleural effusion", "atelectasis"}),
        ("No mass, large effusion or edema", set()),
        ("No pneumothorax, small left effusion", {"pleural effusion"}),
        ("No edema, but the heart remains enlarged", {"cardiomegaly"}),
        ("The heart is not enlarged", set()),
        ("A nodule is not seen", set()),
        ("No change in the nodule", {"nodule"}),
        ("Basal opacity may be atelectasis", {"opacity"}),
        ("Cannot exclude a nodule", set()),
        ("A fracture cannot be excluded", set()),
        ("Atelectasis versus scarring", set()),
        ("Atelectasis/scarring", set()),
        ("The effusion has resolved", set()),
        ("Borderline cardiomegaly", set()),
        ("Pericardial effusion and subcutaneous emphysema", set()),
    ],
)
def test_only_an_unhedged_mention_asserts_a_finding(text, asserted):
    assert read(text).asserted == asserted


@pytest.mark.parametrize(
    ("text", "contradictory"),
    [
        ("Stable cardiomegaly. Normal cardiomediastinal silhouette.", True),
        ("Heart size and vessels are normal. The heart is mildly enlarged.", True),
        ("No pneumothorax or effusion. Tiny left effusion.", True),
        ("Lungs are clear. Right basal infiltrate.", True),
        ("Low lung volumes. Hyperexpanded lungs.", True),
        ("The aorta is normal. Tortuous aorta.", True),
        ("Right basal infiltrate. Lungs are otherwise clear.", False),
        ("The heart is enlarged with normal vascularity. No effusion.", False),
    ],
)
def test_a_contradiction_is_found(text, contradictory):
    assert read(text).contradictory is contradictory


@pytest.mark.parametrize("name", FINDINGS)
def test_a_finding_is_asserted_and_denied_by_its_own_name(name):
    assert plainly_asserted(tuple(name.split())) == {name}
    assert name in read(f"No {name}").denied


@pytest.mark.parametrize(
    "spelling", ["Pleural Effusion", " pleural_effusion", "pleural-effusions", "EFFUSION", "effusions.", "pl eff"]
)
def test_a_finding_is_ordered_in_any_ordinary_spelling(spelling):
    order = Order.of([spelling, "enlarged heart, Cicatrix"], ["PTX", "pulmonary oedema"], FINDINGS)
    assert order == Order(("cardiomegaly", "pleural effusion", "scarring"), {"pneumothorax", "pulmonary edema"})


def test_a_finding_is_ordered_by_each_of_its_mesh_headings():
    for name, finding in FINDINGS.items():
        for heading in finding.mesh:
            assert Order.of(heading, (), FINDINGS).wanted == (name,)


@pytest.mark.parametrize(
    ("with_", "without", "message"),
    [
        ("left effusion", (), "'left effusion' is unknown"),
        ("no effusion", (), "unknown"),
        pytest.param(",".join("scar" + "." * i + " ." * j for i in range(11) for j in range(10)), (), "100", id="many"),
        ("nodule", "Nodules", "both with and without nodule"),
        ("consolidation", "opacity", "which includes it"),
        (["hyperinflation", "low lung volumes"], (), "both hyperinflation and low lung volumes"),
    ],
)
def test_an_order_that_cannot_be_met_is_refused(with_, without, message):
    with pytest.raises(InputError, match=message):
        Order.of(with_, without, FINDINGS)


def test_an_added_finding_takes_the_place_of_its_denial():
    own = split_sentences("Heart normal. No effusion or edema. Possible atelectasis. Old fracture.")
    composed = Order.of("effusion", "atelectasis", FINDINGS).compose(own, split_sentences("Tiny effusion"))
    assert composed == split_sentences("Heart normal. Tiny effusion. Old fracture.")


@given(
    st.lists(st.tuples(st.sampled_from(["", "no ", "possible "]), st.sampled_from(list(FINDINGS))), max_size=12),
    st.sampled_from(list(FINDINGS)),
)
def test_a_composed_caption_is_consistent_and_leaves_out_what_is_excluded(parts, excluded):
    own = split_sentences(". ".join(map("".join, parts)))
    composed = mentions(Order.of((), excluded, FINDINGS).compose(own, ()))
    assert not composed.contradictory
    assert excluded not in composed.possible
