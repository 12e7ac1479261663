"""The model's vocabulary: sentences to ids, and ids back to report text."""

from collections.abc import Iterable, Sequence

from medleaf.captions.text import PUNCTUATION, STOP, UNK, Sentence

RESERVED = ("<pad>", "<boundary>", UNK, STOP)
PAD, BOUNDARY, UNKNOWN, FULL_STOP = range(len(RESERVED))
"""`BOUNDARY` is both the start token and the end token."""


class Vocabulary:
    """`spellings` are the words as they are written inside a sentence, such as `lungs` and `COPD`."""

    def __init__(self, spellings: Sequence[str]) -> None:
        self.spellings = list(spellings)
        self.tokens = [*RESERVED, *(spelling.lower() for spelling in spellings)]
        self._ids = {token: index for index, token in enumerate(self.tokens)}
        self._written = {
            spelling.lower(): spelling if spelling in PUNCTUATION else " " + spelling for spelling in spellings
        }

    def __len__(self) -> int:
        return len(self.tokens)

    def encode(self, sentences: Iterable[Sentence]) -> list[int]:
        """Ids, with a full stop after each sentence."""
        return [self._ids.get(token, UNKNOWN) for sentence in sentences for token in (*sentence, STOP)]

    def decode(self, ids: Iterable[int]) -> list[Sentence]:
        """The whole sentences among some ids: words after the last full stop are left out."""
        sentences: list[Sentence] = []
        tokens: list[str] = []
        for index in ids:
            if index == FULL_STOP:
                sentences.append(tuple(tokens))
                tokens = []
            else:
                tokens.append(self.tokens[index])
        return sentences

    def write(self, sentences: Iterable[Sentence]) -> str:
        """Sentences of known words, with ordinary case, spacing and stops."""
        lines = ("".join([self._written[token] for token in sentence]).lstrip() for sentence in sentences)
        return " ".join(line[0].upper() + line[1:] + STOP for line in lines)
