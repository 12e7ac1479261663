"""The requests and answers of Annif's REST API. As in Annif, unknown fields are ignored."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from medleaf.article import Article
from medleaf.service.routes.tagging_schemas import TextFields

MAX_DOCUMENTS = 32
# A first line that is short enough, unless the next one continues its sentence.
_TITLE = re.compile(r"\s*+([^\r\n]{1,300}+)(?:\Z|[\r\n]\s*+(?![a-z]))")
_MOST_METADATA_CHARS = 1000
_TEXT = "Inhaled budesonide for children with asthma\nWe randomly assigned 240 children to budesonide or placebo."


def as_article(text: str, metadata: Mapping[str, str], place: str = "") -> Article:
    """Annif has one text, and the tagger does better when it knows which part is the title."""
    title = metadata.get("title", "")
    if not title and (first_line := _TITLE.match(text)):
        title, text = first_line[1], text[first_line.end() :]
    journal, keywords, date = (
        metadata.get(name, "")[:_MOST_METADATA_CHARS] for name in ("journal", "keywords", "year")
    )
    year = re.search(r"\b[12][0-9]{3}\b", date)
    return TextFields(
        title=title,
        abstract=text,
        journal=journal,
        year=int(year[0]) if year else None,
        keywords=list(filter(None, map(str.strip, keywords.split(";")))),
    ).article(place)


class Options(BaseModel):
    limit: int = Field(10, ge=0, description="At most this many results for each text.")
    threshold: float = Field(0, ge=0, le=1, description="The lowest score given.")
    language: Literal["en", ""] = Field("en", description="Of the labels.")


class SuggestForm(Options, extra="allow", json_schema_extra={"required": ["text"]}):
    """`metadata_title`, `metadata_journal`, `metadata_year` and `metadata_keywords` are read too."""

    text: str = Field("", examples=[_TEXT])

    def article(self) -> Article:
        extra = ((name.partition("metadata_"), value) for name, value in (self.model_extra or {}).items())
        return as_article(self.text, {name: str(value) for (before, _, name), value in extra if not before})


class AnnifDocument(BaseModel):
    text: str = Field(examples=[_TEXT])
    document_id: str | None = None
    metadata: dict[str, str] = Field({}, description="`title`, `journal`, `year` and `keywords` are read.")


class AnnifBatch(BaseModel):
    documents: list[AnnifDocument] = Field(max_length=MAX_DOCUMENTS)


class Subject(BaseModel):
    uri: str = Field(examples=["http://id.nlm.nih.gov/mesh/D001249"])


class IndexedDocument(BaseModel):
    text: str = Field("", examples=[_TEXT])
    metadata: dict[str, str] = {}
    subjects: list[Subject] = []


class SuggestedSubject(Subject):
    label: str = Field(examples=["Asthma"])
    notation: str | None = Field(description="A tree number.", examples=["C08.127.108"])
    score: float


class Subjects(BaseModel):
    results: list[SuggestedSubject]


class DocumentSubjects(Subjects):
    document_id: str | None


class ApiInfo(BaseModel):
    title: str
    version: str


class Vocab(BaseModel):
    vocab_id: str
    languages: list[str]
    size: int
    loaded: bool


class Vocabs(BaseModel):
    vocabs: list[Vocab]


class ProjectBackend(BaseModel):
    backend_id: str


class Project(BaseModel):
    project_id: str
    name: str
    language: str
    backend: ProjectBackend
    vocab: Vocab
    vocab_language: str
    is_trained: bool
    modification_time: datetime = Field(description="When the serving version was made.")


class Projects(BaseModel):
    projects: list[Project]
