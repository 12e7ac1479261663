"""Two later editions of the extract of MeSH in `corpus`, with every kind of change."""

from dataclasses import replace

from medleaf.mesh.editions import continued
from medleaf.mesh.reading import Edition
from medleaf.mesh.records import Descriptor
from medleaf.mesh.thesaurus import Thesaurus
from tests.support.corpus import DESCRIPTORS, QUALIFIERS, make_mesh


def edited(descriptors, changes, *added):
    """`changes` has, by name, a descriptor's new fields, or None to remove it."""
    kept = (replace(one, **fields) for one in descriptors if (fields := changes.get(one.name, {})) is not None)
    return [*kept, *added]


DESCRIPTORS_2025 = edited(
    DESCRIPTORS,
    {
        "Asthma": {"name": "Wheezing Disease"},
        "Hypertension": {"tree_numbers": ("C19.907",)},
        "Pneumonia": None,
        "Tamoxifen": None,
        "Radiotherapy": None,
        "Therapeutics": {"terms": ("Radiotherapy", "Radiation Therapy")},
        "Randomized Controlled Trial": {"name": "Randomized Trial"},
    },
    Descriptor("D000082", "Acetaminophen", ("D02.065",), ("Paracetamol",), ("Q000627",)),
    Descriptor("D000090001", "Zorbafen", ("D02.900",), ("ZB-41",), ("Q000627",)),
    Descriptor("D000090002", "Pneumonitis", ("C01.748.610", "C08.381.677"), ("Pneumonia", "Lung Inflammation")),
)
DESCRIPTORS_2026 = edited(
    DESCRIPTORS_2025,
    {
        "Wheezing Disease": {"name": "Airway Disease"},
        "Pneumonitis": None,
        "Infections": {"terms": ("Pneumonitis",)},
        "Interleukin-6": None,
        "Organic Chemicals": {"ui": "D000090003"},
    },
)


def twice_upgraded():
    """The vocabulary alone. In 2026 a qualifier is renamed too."""
    mesh = continued(make_mesh(), Edition(Thesaurus(DESCRIPTORS_2025, 2025))).mesh
    qualifiers = [replace(QUALIFIERS[0], name="pharmacotherapy"), *QUALIFIERS[1:]]
    return continued(mesh, Edition(Thesaurus(DESCRIPTORS_2026, 2026, qualifiers))).mesh
