"""MeSH's three kinds of record. `terms` are the entry terms, without the name."""

from dataclasses import dataclass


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
