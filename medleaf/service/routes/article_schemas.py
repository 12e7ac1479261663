"""A stored article, as /articles and /changes give it."""

from dataclasses import dataclass, fields
from datetime import date
from typing import Any

from pydantic import BaseModel, Field, computed_field

from medleaf.article import Concept, Heading
from medleaf.store.articles import Stored
from medleaf.tagger.prediction import SuggestedConcept, Suggestion, Tag


@dataclass(frozen=True, slots=True)
class StoredTag(Tag):
    @computed_field  # type: ignore[prop-decorator]
    @property
    def tree_number(self) -> str | None:
        """Where the decoder reached it."""
        return self.path[-1].tree_number


class StoredArticle(BaseModel):
    """Text that the record lacks is empty."""

    pmid: int = Field(examples=[40000001])
    version: int = Field(description="Of the PMID; nearly always 1.", examples=[1])
    title: str = Field(examples=["Aspirin after myocardial infarction in older adults."])
    original_title: str = Field(description="In the article's own language, if that is not English.")
    abstract: str
    authors: list[str] = Field(description="Each as `Surname, Given`, or a group's name.")
    editors: list[str]
    affiliations: list[str]
    kind: str = Field(description="A RIS reference type.", examples=["JOUR"])
    journal: str = Field(description="For a chapter, the book.")
    journal_abbreviation: str
    publisher: str
    year: int | None = Field(examples=[2026])
    date_published: str = Field(description="As PubMed spells it.", examples=["2026 Jan-Feb"])
    volume: str
    issue: str
    pages: str
    doi: str
    pmcid: str
    issn: str
    language: str = Field(examples=["eng"])
    keywords: list[str] = Field(description="The authors' own.")
    entered: date = Field(description="The day it entered PubMed or, if the record does not say, this store.")
    revised: date | None
    status: str = Field(examples=["MEDLINE"])

    model: str = Field(description="The version that gave Medleaf's indexing.")
    tags: list[StoredTag] = Field(description="Best first.")
    suggested_publication_types: list[Suggestion]
    supplementary: list[SuggestedConcept]
    possible_rct: bool = Field(description="False only where the model rules out a randomized controlled trial.")
    problem: str | None = Field(description="Why there are no tags; null if there are some.")

    nlm_headings: list[Heading] = Field(description="NLM's own, once it has indexed the article.")
    publication_types: list[str] = Field(description="NLM's own.", examples=[["Journal Article"]])
    nlm_supplementary: list[Concept]
    indexing_method: str = Field(description="How NLM says that it indexed the article.", examples=["Automated"])


def stored_article(stored: Stored) -> StoredArticle:
    citation, prediction = stored
    article = citation.article
    renamed = {
        "date_published": article.date,
        "tags": [StoredTag(**_values(tag)) for tag in prediction.tags],
        "suggested_publication_types": prediction.publication_types,
        "nlm_headings": article.headings,
        "publication_types": article.publication_types,
        "nlm_supplementary": article.supplementary or (),
    }
    return StoredArticle.model_validate(_values(article) | _values(citation) | _values(prediction) | renamed)


def _values(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}
