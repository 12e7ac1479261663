"""The tagger's result for one article. Responses, files and the store are all written from it.

Importing this does not import torch.
"""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, TypeAdapter, computed_field, with_config

from medleaf.mesh.check_tags import CHECK_TAGS

URI_PREFIX = "http://id.nlm.nih.gov/mesh/"
# The docstrings below are also the API's documentation.
_documented = with_config(ConfigDict(use_attribute_docstrings=True))
_OMITTED_IF_NONE = Field(exclude_if=lambda value: value is None)


@dataclass(frozen=True, slots=True)
class Step:
    """A node on a path. A category has no `ui`; Male and Female have no `tree_number`."""

    ui: str | None
    name: str
    tree_number: str | None


@dataclass(frozen=True, slots=True)
class Evidence:
    """Words behind a tag: `start` and `end` count characters (code points) of `field` as it was given."""

    field: Literal["title", "abstract"]
    start: int
    end: int
    weight: float


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A MeSH record, and the probability that it applies."""

    ui: str
    name: str
    score: float


@dataclass(frozen=True, slots=True)
class SuggestedQualifier(Suggestion):
    """A subheading. Its score is the probability of the descriptor together with it."""

    major: bool


@dataclass(frozen=True, slots=True)
class MappedDescriptor:
    ui: str
    name: str


@dataclass(frozen=True, slots=True)
class SuggestedConcept(Suggestion):
    """A supplementary concept, with the descriptors that MeSH maps it to."""

    descriptors: tuple[MappedDescriptor, ...] = ()


@_documented
@dataclass(frozen=True, slots=True)
class Tag(Suggestion):
    """A descriptor, and the probability that it applies."""

    major: bool
    """Whether it is likely to be a main topic."""
    path: tuple[Step, ...]
    """From its category down to itself."""
    qualifiers: tuple[SuggestedQualifier, ...] = ()
    evidence: Annotated[tuple[Evidence, ...] | None, _OMITTED_IF_NONE] = None
    """Only with `explain`."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def check_tag(self) -> bool:
        """Whether it is one of NLM's check tags, such as Humans, Female or Adult."""
        return self.ui in CHECK_TAGS

    @computed_field  # type: ignore[prop-decorator]
    @property
    def uri(self) -> str:
        """Its identifier in NLM's linked data."""
        return URI_PREFIX + self.ui


@_documented
@dataclass(frozen=True, slots=True)
class Prediction:
    """Each list is ordered best first."""

    model: str
    """The version that gave it."""
    tags: tuple[Tag, ...] = ()
    publication_types: tuple[Suggestion, ...] = ()
    supplementary: tuple[SuggestedConcept, ...] = ()
    possible_rct: bool = True
    """The filter for randomized controlled trials: false only where the model rules one out."""
    problem: Annotated[str | None, _OMITTED_IF_NONE] = None
    """Why there are no tags. Absent if there are some."""

    def as_json(self) -> bytes:
        return _PREDICTION.dump_json(self)

    def as_dict(self) -> dict[str, Any]:
        """The JSON form. Jobs store it, so `from_dict` must go on reading every version."""
        fields: dict[str, Any] = _PREDICTION.dump_python(self, mode="json")
        return fields

    @staticmethod
    def from_dict(fields: dict[str, Any]) -> "Prediction":
        return _PREDICTION.validate_python(fields)

    @staticmethod
    def from_json(written: str | bytes) -> "Prediction":
        return _PREDICTION.validate_json(written)


_PREDICTION = TypeAdapter(Prediction)
