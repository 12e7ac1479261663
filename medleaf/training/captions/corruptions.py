"""Negative examples for the discriminator, made by corrupting real captions, and two augmentations."""

import string
from collections.abc import Callable, Sequence
from random import Random

from medleaf.captions.domain import EVERYDAY_WORDS, FUNCTION_WORDS, is_domain_specific
from medleaf.captions.text import UNK, Sentence, words

Text = list[Sentence]

_MIN_WORDS_TO_REORDER = 4
"""Fewer words than this often read well in another order."""
_MAX_LISTED_TOKENS = 5
_EVERYDAY = sorted(EVERYDAY_WORDS)
_OFTEN_LEFT_OUT = frozenset({"the", "a", "an", "is", "are", "there"})


class Corrupter:
    """Each method corrupts a text in one way, or returns None if the text is too short for that."""

    def __init__(self, known_words: Sequence[str], seed: int) -> None:
        self._known = [word for word in known_words if word.isalpha()]
        self._random = Random(seed)
        self.fitted_kinds = (self.shuffled, self.looping, self.random_words, self.off_domain, self.half_off_domain)
        self.held_out_kinds = (
            self.shuffled_within_sentences,
            self.backwards,
            self.alphabetical,
            self.interleaved,
            self.looping_sentence,
            self.alternating_sentences,
            self.repeated_endings,
            self.restarted_sentences,
            self.random_letters,
            self.scrambled_letters,
            self.function_words,
        )

    def apply(self, corrupt: Callable[[Text], Text | None], texts: Sequence[Text]) -> list[Text]:
        return [fake for text in texts if (fake := corrupt(text)) and fake != text]

    def telegraphic(self, text: Text) -> Text | None:
        """A positive example in telegraphic style. Users often assert a finding that reports mostly negate."""
        left_out = _OFTEN_LEFT_OUT | {"no"} if self._random.random() < 0.5 else _OFTEN_LEFT_OUT
        return [kept for sentence in text if (kept := tuple(word for word in sentence if word not in left_out))]

    def listed(self, texts: Sequence[Text], n: int) -> list[Text]:
        """Positive examples in which two or three short sentences are run together with commas."""
        short = [sentence for text in texts for sentence in text if len(sentence) <= _MAX_LISTED_TOKENS]
        lists = (self._random.choices(short, k=self._random.choice((2, 2, 3))) for _ in range(n if short else 0))
        return [[tuple(token for sentence in dict.fromkeys(each) for token in (",", *sentence))[1:]] for each in lists]

    def shuffled(self, text: Text) -> Text | None:
        tokens = [word for sentence in text for word in words(sentence)]
        if len(tokens) < _MIN_WORDS_TO_REORDER:
            return None
        self._random.shuffle(tokens)
        return [tuple(tokens.pop() for _ in words(sentence)) for sentence in text]

    def looping(self, text: Text) -> Text | None:
        """Every word comes twice, or the whole text does, or it breaks off and repeats its last few words."""
        way = self._random.randrange(4)
        if way == 0:
            return [tuple(word for word in words(sentence) for _ in range(2)) for sentence in text]
        if way == 1:
            return text * 2
        i = self._random.randrange(len(text))
        tokens = words(text[i])[: self._random.randint(1, len(text[i]))]
        phrase = tokens[-self._random.randint(1, 8) :]
        return None if UNK in phrase else [*text[:i], tokens + phrase * self._random.choice((1, 1, 2, 3, 6))]

    def random_words(self, text: Text) -> Text | None:
        if sum(map(len, text)) < _MIN_WORDS_TO_REORDER:
            return None
        return [tuple(self._random.choices(self._known, k=len(sentence))) for sentence in text]

    def off_domain(self, text: Text) -> Text | None:
        """Replace the domain-specific words, or all but one, and keep the grammar."""
        swapped = {word for sentence in text for word in sentence if is_domain_specific(word)}
        if not swapped:
            return None
        if len(swapped) > 2 and self._random.random() < 0.3:
            swapped.remove(self._random.choice(sorted(swapped)))
        return [tuple(self._replacement() if word in swapped else word for word in sentence) for sentence in text]

    def half_off_domain(self, text: Text) -> Text | None:
        """Replace half of the domain-specific words with unknown ones, as in a report on another part of the body."""
        own = sorted({word for sentence in text for word in sentence if is_domain_specific(word)})
        swapped = self._random.sample(own, (len(own) + 1) // 2)
        return [tuple(self._nonsense() if word in swapped else word for word in sentence) for sentence in text]

    def shuffled_within_sentences(self, text: Text) -> Text | None:
        if max(len(words(sentence)) for sentence in text) < _MIN_WORDS_TO_REORDER:
            return None
        return [tuple(self._random.sample(tokens, len(tokens))) for tokens in map(words, text)]

    def backwards(self, text: Text) -> Text | None:
        if max(len(words(sentence)) for sentence in text) < _MIN_WORDS_TO_REORDER:
            return None
        return [words(sentence)[::-1] for sentence in reversed(text)]

    def alphabetical(self, text: Text) -> Text | None:
        tokens = sorted(word for sentence in text for word in words(sentence))
        return [tuple(tokens)] if len(tokens) >= _MIN_WORDS_TO_REORDER else None

    def interleaved(self, text: Text) -> Text | None:
        """Every second word, and then the rest."""
        if max(len(words(sentence)) for sentence in text) < _MIN_WORDS_TO_REORDER:
            return None
        return [tokens[1::2] + tokens[::2] for tokens in map(words, text)]

    def looping_sentence(self, text: Text) -> Text | None:
        return [self._random.choice(text)] * self._random.randint(3, 6)

    def alternating_sentences(self, text: Text) -> Text | None:
        return self._random.sample(text, 2) * 3 if len(text) > 1 else None

    def repeated_endings(self, text: Text) -> Text | None:
        return [tokens + tokens[-2:] for tokens in map(words, text)]

    def restarted_sentences(self, text: Text) -> Text | None:
        return [tokens[:2] + tokens[:3] + tokens for tokens in map(words, text)]

    def random_letters(self, text: Text) -> Text | None:
        return [tuple(self._nonsense() for _ in sentence) for sentence in text]

    def scrambled_letters(self, text: Text) -> Text | None:
        return [tuple("".join(self._random.sample(word, len(word))) for word in tokens) for tokens in map(words, text)]

    def function_words(self, text: Text) -> Text | None:
        return [tuple(self._random.choices(sorted(FUNCTION_WORDS), k=len(sentence))) for sentence in text]

    def _replacement(self) -> str:
        return self._random.choice(_EVERYDAY) if self._random.random() < 0.3 else self._nonsense()

    def _nonsense(self) -> str:
        return "".join(self._random.choices(string.ascii_lowercase, k=self._random.randint(4, 9)))
