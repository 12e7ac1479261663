"""Data augmentation: a sentence with another side or size, so that codes must keep both."""

from random import Random

from medleaf.captions.text import Sentence

_SIDES = (("left", "right"), ("left-sided", "right-sided"))
_DEGREES = (("mild", "moderate", "severe"), ("mildly", "moderately", "severely"), ("small", "large"))
_PLEURAL_SIZES = ("trace", "tiny", "small", "moderate", "large")
_PLEURAL = frozenset({"effusion", "effusions", "pneumothorax"})
_FIXED = frozenset({"no", "without", "negative", "middle", "lingula", "lingular", "than", "to", "cm", "mm"})
"""A sentence with one of these may turn absurd: the left lung has no middle lobe, and 5 mm is not large."""
_DRAWS = 4

SIZE_WORDS = frozenset(_PLEURAL_SIZES).union(*_DEGREES)


def variations(sentence: Sentence) -> list[Sentence]:
    """The sentence and a few variations, always the same ones."""
    if not _FIXED.isdisjoint(sentence):
        return [sentence]
    random = Random(" ".join(sentence))
    groups = [*_SIDES, *_DEGREES, *([] if _PLEURAL.isdisjoint(sentence) else [_PLEURAL_SIZES])]
    varied = [sentence]
    for _ in range(_DRAWS):
        swaps = {old: new for group in groups for old, new in zip(group, random.sample(group, len(group)), strict=True)}
        varied.append(tuple(swaps.get(word, word) for word in sentence))
    return list(dict.fromkeys(varied))
