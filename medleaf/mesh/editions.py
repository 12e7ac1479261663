"""From one edition of MeSH to a later one: what carries over, and what became of the records that changed."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from statistics import median

from medleaf.mesh.concepts import Concepts
from medleaf.mesh.reading import Edition
from medleaf.mesh.records import ConceptRecord, Descriptor, FormerRecord, Kind, QualifierRecord, Record
from medleaf.mesh.thesaurus import Thesaurus


def continued(base: Thesaurus, edition: Edition) -> Edition:
    """The edition, with the base's frequencies, qualifier records and concepts where it has none, and its `former`.

    NLM's files do not say what replaced a deleted record. It is taken to be the record that now lists its name.
    """
    new = edition.mesh
    headings = _holders(new.descriptors)
    # NLM deletes a concept that becomes a heading, but an older file of concepts still has it.
    gained = headings.keys() - _holders(base.descriptors).keys()
    gained |= {one.name.casefold() for one in base.former if one.kind == "supplementary concept"} & headings.keys()
    concepts = [one for one in edition.concepts or new.concepts or base.concepts if one.name.casefold() not in gained]
    qualifiers = _qualifiers(base, new)

    after: dict[Kind, Iterable[Record]] = {
        "heading": new.descriptors,
        "publication type": new.publication_types,
        "qualifier": qualifiers,
        "supplementary concept": concepts,
    }
    current = {kind: {one.ui: one for one in records} for kind, records in after.items()}
    latest = [one for kind in current for one in _former(base, kind, current[kind], headings)]
    changed = {one.ui: one for one in latest}
    former = [*(_updated(one, changed, current[one.kind]) for one in base.former), *latest]

    concepts = [_remapped(one, changed) for one in concepts]
    descriptors = _descriptors(base, new, former, headings)
    mesh = Thesaurus([*descriptors, *new.publication_types], new.year, qualifiers, Concepts.build(concepts), former)
    return Edition(mesh, concepts if edition.concepts else [])


def _holders(records: Iterable[Record]) -> dict[str, str]:
    """The UI that each name and entry term belongs to, in lower case."""
    records = list(records)
    terms = {term.casefold(): one.ui for one in records for term in getattr(one, "terms", ())}
    return terms | {one.name.casefold(): one.ui for one in records}


def _qualifiers(base: Thesaurus, new: Thesaurus) -> list[QualifierRecord]:
    """A descriptor file only names its qualifiers. Their own file also has their abbreviations and their tree."""
    if any(one.abbreviation for one in new.qualifiers):
        return new.qualifiers
    kept = {one.ui: one for one in base.qualifiers}
    return list((kept | {one.ui: replace(kept.get(one.ui, one), name=one.name) for one in new.qualifiers}).values())


def _former(
    base: Thesaurus, kind: Kind, current: Mapping[str, Record], headings: Mapping[str, str]
) -> list[FormerRecord]:
    """The base's records of one kind that were renamed or removed."""
    former, removed = [], []
    for old in base.records(kind):
        if old.ui not in current:
            removed.append(old)
        elif current[old.ui].name != old.name:
            former.append(FormerRecord(kind, old.ui, old.name, old.ui))
    holders = _holders(current.values() if removed else ())
    if kind == "supplementary concept":
        holders |= headings
    successors = {old.ui: holders.get(old.name.casefold(), "") for old in removed}

    placed = (one for one in base.records(kind) if not isinstance(one, ConceptRecord))
    surviving = {number: successors.get(one.ui, one.ui) for one in placed for number in one.tree_numbers}
    for old in removed:
        broader = _broader(getattr(old, "tree_numbers", ()), surviving) if not successors[old.ui] else ()
        former.append(FormerRecord(kind, old.ui, old.name, successors[old.ui], broader, getattr(old, "terms", ())))
    return former


def _broader(numbers: Iterable[str], surviving: Mapping[str, str]) -> tuple[str, ...]:
    """The nearest record above each of these tree numbers that the new edition still has."""
    paths = ((number.rsplit(".", up)[0] for up in range(1, number.count(".") + 1)) for number in numbers)
    nearest = (next(filter(None, map(surviving.get, path)), "") for path in paths)
    return tuple(dict.fromkeys(filter(None, nearest)))


def _standing_for(uis: Iterable[str], changed: Mapping[str, FormerRecord]) -> tuple[str, ...]:
    """Each UI, or what replaced it, or else the records that were above it."""
    found: list[str] = []
    for ui in uis:
        one = changed.get(ui)
        found += (ui,) if one is None else (one.successor,) if one.successor else one.broader
    return tuple(dict.fromkeys(found))


def _updated(earlier: FormerRecord, changed: Mapping[str, FormerRecord], current: Mapping[str, Record]) -> FormerRecord:
    """A record from before the base, with its links moved on to the new edition."""
    if earlier.ui in current:
        return replace(earlier, successor=earlier.ui, broader=())
    if later := changed.get(earlier.successor):
        return replace(earlier, successor=later.successor, broader=later.broader)
    return replace(earlier, broader=_standing_for(earlier.broader, changed))


def _remapped(concept: ConceptRecord, changed: Mapping[str, FormerRecord]) -> ConceptRecord:
    if changed.keys().isdisjoint(concept.descriptors):
        return concept
    return replace(concept, descriptors=_standing_for(concept.descriptors, changed))


def _descriptors(
    base: Thesaurus, new: Thesaurus, former: Iterable[FormerRecord], headings: Mapping[str, str]
) -> list[Descriptor]:
    """The new headings, with what their file does not say: their frequencies, and their names in other editions."""
    typical = int(median(one.frequency for one in base.descriptors))
    kept = {one.ui: one for one in base.descriptors}
    earlier_names: dict[str, list[str]] = {}
    for record in former:
        if record.kind == "heading":
            earlier_names.setdefault(record.successor, []).append(record.name)
    # A file that was rebuilt from tables can lack these lists altogether.
    absent = [name for name in ("qualifiers", "actions") if not any(getattr(one, name) for one in new.descriptors)]

    descriptors = []
    for one in new.descriptors:
        if old := kept.get(one.ui):
            # The featuriser raises the frequency of a heading with a `newer_name`. It stays raised once renamed.
            frequency = max(old.frequency, typical) if old.newer_name and old.name != one.name else old.frequency
            newer_name = one.newer_name or (old.newer_name if old.name == one.name else "")
            one = replace(one, newer_name=newer_name, **{name: getattr(old, name) for name in absent})
        else:
            frequency = typical
        others = (name for name in (*earlier_names.get(one.ui, ()), one.newer_name) if name)
        terms = (*one.terms, *(name for name in others if name.casefold() not in headings))
        descriptors.append(replace(one, terms=terms, frequency=one.frequency or frequency))
    return descriptors
