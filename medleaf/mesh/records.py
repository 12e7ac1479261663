"""MeSH's three kinds of record. `terms` are the entry terms, without the name."""

from dataclasses import dataclass
from typing import Literal, get_args

Kind = Literal["heading", "publication type", "qualifier", "supplementary concept"]
"""A descriptor is a heading or a publication type."""
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True, slots=True)
class Descriptor:
    ui: str
    name: str
    tree_numbers: tuple[str, ...]
    terms: tuple[str, ...]
    qualifiers: tuple[str, ...] = ()
    """The UIs of those that MeSH allows with it."""
    actions: tuple[str, ...] = ()
    """The UIs of a drug's pharmacological actions."""
    frequency: int = 0
    """The PubMed records that carry it; 0 if that is not known."""
    newer_name: str = ""
    """Its latest name, if a later edition renamed it."""


@dataclass(frozen=True, slots=True)
class QualifierRecord:
    ui: str
    name: str
    tree_numbers: tuple[str, ...] = ()
    abbreviation: str = ""


@dataclass(frozen=True, slots=True)
class ConceptRecord:
    """A supplementary concept. A checkpoint keeps its `terms` only as hashes."""

    ui: str
    name: str
    descriptors: tuple[str, ...] = ()
    """The UIs of the headings that it maps to."""
    terms: tuple[str, ...] = ()


Record = Descriptor | QualifierRecord | ConceptRecord


@dataclass(frozen=True, slots=True)
class FormerRecord:
    """A record as an earlier edition had it, before it was renamed or removed. Stored tags still name it."""

    kind: Kind
    ui: str
    name: str
    successor: str
    """Its own UI if it was renamed, that of the record that replaced it, or empty. A heading can replace a concept."""
    broader: tuple[str, ...] = ()
    """With no successor, the UIs of the nearest records that were above it."""
    terms: tuple[str, ...] = ()
