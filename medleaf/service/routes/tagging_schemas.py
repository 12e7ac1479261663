"""The requests and answers of /mesh/tag. The answers' classes only describe: the routes write the JSON directly."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)

from medleaf.article import MAX_TEXT_CHARS, Article
from medleaf.errors import TooLargeError
from medleaf.pubmed.eutils import MAX_PMID
from medleaf.tagger.prediction import Prediction
from medleaf.tagger.tags import TagOptions

MAX_DOCUMENTS = 256
MAX_ID_CHARS = 256

_TITLE = "Inhaled budesonide for children with persistent asthma: a randomised trial"
_ABSTRACT = (
    "We randomly assigned 240 children aged 6 to 12 years with persistent asthma to inhaled budesonide or placebo for "
    "one year, in a double-blind design. Budesonide halved the rate of exacerbations and improved forced expiratory "
    "volume. Growth was slightly slower in the treated group."
)
TAG_EXAMPLES: dict[str, Any] = {
    "abstract": {"summary": "An invented abstract", "value": {"title": _TITLE, "abstract": _ABSTRACT}},
    "explained": {
        "summary": "Only diseases and drugs, with the words behind them",
        "value": {"title": _TITLE, "abstract": _ABSTRACT, "branches": ["C", "D"], "limit": 5, "explain": True},
    },
    "pmid": {"summary": "A PubMed record, fetched from NCBI", "value": {"pmid": 9742976}},
}
BATCH_EXAMPLES: dict[str, Any] = {
    "two": {
        "summary": "An abstract and a bare title",
        "value": {
            "documents": [
                {"id": "trial-1", "title": _TITLE, "abstract": _ABSTRACT},
                {"id": 2, "title": "Metformin and kidney function in older adults with type 2 diabetes"},
            ],
            "limit": 5,
        },
    }
}


def _one_message(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """Pydantic would report each member of the union apart, under its own name for it."""
    try:
        return validate(value)
    except ValidationError:
        raise ValueError(f"should be an integer, or a string of at most {MAX_ID_CHARS} characters") from None


def no_boolean(value: Any) -> Any:
    """Numbers may come as strings, as PMIDs often do, but `true` must not pass for 1."""
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


CallersId = Annotated[
    Annotated[str, Field(max_length=MAX_ID_CHARS)] | Annotated[int, Field(strict=True)], WrapValidator(_one_message)
]


class TextFields(BaseModel, extra="forbid"):
    title: str | None = None
    abstract: str | None = Field(None, description=f"With the title, at most {MAX_TEXT_CHARS:,} characters.")
    journal: str | None = Field(None, max_length=1000, description="Its title in full.")
    year: int | None = Field(None, ge=1000, le=9999, description="Of publication.")
    keywords: list[Annotated[str, Field(max_length=1000)]] | None = Field(None, max_length=1000)

    def article(self, place: str = "") -> Article:
        article = Article(
            title=self.title or "",
            abstract=self.abstract or "",
            journal=self.journal or "",
            year=self.year,
            keywords=tuple(self.keywords or ()),
        )
        if (chars := len(article.title) + len(article.abstract)) > MAX_TEXT_CHARS:
            raise TooLargeError(f"{place}title and abstract hold {chars:,} characters; the limit is {MAX_TEXT_CHARS:,}")
        return article


class _Options(BaseModel, extra="forbid"):
    limit: int | None = Field(None, ge=1, le=100_000, description="At most this many tags for each article.")
    threshold: float | None = Field(None, ge=0, le=1, description="The lowest score given. Default: the model's own.")
    branches: list[str] | None = Field(
        None, max_length=200, description="Only headings at or below these tree numbers.", examples=[["C04", "D"]]
    )
    exclude: list[str] | None = Field(
        None, max_length=1000, description="Headings to leave out: UIs, names or branches.", examples=[["Humans", "Z"]]
    )
    check_tags: bool = Field(True, description="False leaves out Humans, Female, Adult and the other check tags.")
    explain: bool = Field(False, description="Add the words behind each tag.")

    _are_no_booleans = field_validator("limit", "threshold", "pmid", mode="before", check_fields=False)(no_boolean)

    def options(self) -> TagOptions:
        return TagOptions(**self.model_dump(include=set(_Options.model_fields), exclude_none=True))


class TagRequest(_Options, TextFields):
    pmid: int | None = Field(None, ge=1, le=MAX_PMID, description="Fetch the text from PubMed instead.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        has_text = any(text and not text.isspace() for text in (self.title, self.abstract))
        if has_text and self.pmid:
            raise ValueError("give either pmid or title and abstract, not both")
        if not has_text and not self.pmid:
            raise ValueError("give a title, an abstract or a pmid")
        return self


class Document(TextFields):
    id: CallersId = Field(description="Given back with the tags.")


class BatchRequest(_Options):
    documents: list[Document] = Field(max_length=MAX_DOCUMENTS)


@dataclass(frozen=True, kw_only=True)
class TagAnswer(Prediction):
    """The record that Medleaf suggests. `pmid`, `title` and `abstract` answer only a request by `pmid`."""

    mesh_year: int
    threshold: float
    pmid: int | None = None
    title: str | None = None
    abstract: str | None = None


@dataclass(frozen=True, kw_only=True)
class DocumentResult(Prediction):
    id: str | int


class BatchAnswer(BaseModel):
    model: str = Field(description="The version that gave these tags.")
    mesh_year: int = Field(examples=[2024])
    threshold: float = Field(description="The threshold that was applied.")
    results: list[DocumentResult] = Field(description="In the order of `documents`.")
