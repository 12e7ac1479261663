"""What a user asks of captions: findings to assert and to leave out, checked before anything is sampled."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from medleaf.captions.findings import (
    FINDINGS,
    KINDS_OF,
    OPPOSITES,
    Mentions,
    is_term_for,
    plainly_asserted,
    sentence_mentions,
)
from medleaf.captions.shorthand import read_note
from medleaf.captions.text import Sentence, letters
from medleaf.errors import InputError

_MAX_NAME_CHARS = 80
_MAX_NAMES = 100


@dataclass(frozen=True)
class Order:
    wanted: tuple[str, ...] = ()
    excluded: frozenset[str] = frozenset()

    @classmethod
    def of(cls, with_: str | Sequence[str], without: str | Sequence[str], offered: Collection[str]) -> "Order":
        """Neither the spelling nor the sequence of the names changes the order."""
        # Leaving a finding out needs nothing of the model.
        wanted, excluded = _resolve("with", with_, offered), _resolve("without", without, FINDINGS)
        for name in sorted(excluded):
            if name in wanted:
                raise InputError(f"no caption can be both with and without {name}")
            if kinds := sorted(wanted & KINDS_OF.get(name, set())):
                raise InputError(f"no caption can be with {kinds[0]} and without {name}, which includes it")
        if wanted >= OPPOSITES:
            raise InputError(f"no caption can have both {' and '.join(sorted(OPPOSITES))}")
        return cls(tuple(sorted(wanted)), frozenset(excluded).union(*(KINDS_OF.get(name, ()) for name in excluded)))

    def conflict_with(self, label: str, labels: Sequence[str]) -> str | None:
        """Why captions under this label cannot meet the order, if they cannot."""
        if label.casefold() in self.excluded:
            return f"no caption labelled {label} can be without {label.casefold()}"
        if clashes := sorted(ruled_out_by(label, labels).intersection(self.wanted)):
            return f"no caption labelled {label} can have {clashes[0]}"
        return None

    def compose(self, sentences: Sequence[Sentence], additions: Iterable[Sentence]) -> list[Sentence]:
        """A caption's sentences with those for the wanted findings put in, less any that is excluded or contradicts.

        Additions win over the caption's own findings, and those over its denials.
        """
        added = list(additions)
        kept, stated = [], Mentions()
        for sentence in dict.fromkeys(
            [*added, *sorted(sentences, key=lambda each: not sentence_mentions(each).possible)]
        ):
            own = sentence_mentions(sentence)
            if own.possible.isdisjoint(self.excluded) and not (stated | own).contradictory:
                kept.append(sentence)
                stated |= own
        own_kept = [sentence for sentence in sentences if sentence in kept and sentence not in added]
        # Where a denial was dropped is where the finding belongs.
        place = next((i for i, sentence in enumerate(sentences) if sentence not in kept), (len(own_kept) + 1) // 2)
        return [*own_kept[:place], *(sentence for sentence in added if sentence in kept), *own_kept[place:]]

    def missing_from(self, sentences: Iterable[Sentence]) -> list[str]:
        present = frozenset().union(*map(plainly_asserted, sentences))
        return [name for name in self.wanted if name not in present]


def ruled_out_by(label: str, labels: Sequence[str]) -> frozenset[str]:
    """`normal` rules out every finding, and any label rules out a finding that is another label's name."""
    if label.casefold() == "normal":
        return frozenset(FINDINGS)
    return frozenset(other.casefold() for other in labels if other != label and other.casefold() in FINDINGS)


def _resolve(field: str, given: str | Sequence[str], offered: Collection[str]) -> set[str]:
    entries = [given] if isinstance(given, str) else given
    # A comma makes a list, except in a heading such as "Hernia, Hiatal".
    names = {name.strip() for each in entries for name in ([each] if _finding_named(each) else each.split(","))}
    if len(names) > _MAX_NAMES:
        raise InputError(f"{field} holds {len(names):,} names; the limit is {_MAX_NAMES}")
    findings = set()
    for name in sorted(filter(None, names)):
        if not offered:
            raise InputError(
                f"{field}: this model offers no findings; the starter does, as do models trained since 0.3.0"
            )
        finding = _finding_named(name)
        if finding is None or finding not in offered:
            problem = (
                f"this model can leave {finding} out, but cannot write it" if finding else f"{name[:40]!r} is unknown"
            )
            raise InputError(f"{field}: {problem}; the findings are {', '.join(offered)}")
        findings.add(finding)
    return findings


def _finding_named(given: str) -> str | None:
    """By its name, its MeSH heading or a term for it, such as "Effusions", "enlarged heart" or "PTX"."""
    if len(given) <= _MAX_NAME_CHARS:
        words = " ".join(word for sentence in read_note(given.replace("-", " ")) for word in sentence)
        forms = {letters(each).removesuffix("s") for each in (given, words)}
        for name, finding in FINDINGS.items():
            spellings = {letters(each).removesuffix("s") for each in (name, *finding.mesh)}
            if forms & spellings or is_term_for(name, words):
                return name
    return None
