"""Corrections: save, list, export and delete the headings that users accepted, rejected or added."""

from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Body, Path, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, field_validator

from medleaf.files.options import Format
from medleaf.pubmed.eutils import MAX_PMID, fetch_article
from medleaf.service.backend import BackendDep
from medleaf.service.dependencies import MeshDep, PubmedQueueDep, SettingsDep
from medleaf.service.routes.descriptors import MAX_QUERY_CHARS
from medleaf.service.routes.paging import Page, Paging
from medleaf.service.routes.tagging_schemas import TextFields, no_boolean
from medleaf.service.streaming import WrittenResponse
from medleaf.store import corrections
from medleaf.store.export import CorrectionsFormat, export_corrections

router = APIRouter(tags=["Corrections"])

_ID = "5f1c0a9be27d4c36a1b2c3d4e5f60718"
_TITLE = "Inhaled budesonide for children with persistent asthma"
_DECIDED = {"accepted": ["Asthma", "D006801"], "rejected": ["Animals"], "added": ["Child"]}
_EXAMPLES: dict[str, Any] = {"title": {"summary": "An invented title", "value": {"title": _TITLE, **_DECIDED}}}
CorrectionId = Annotated[str, Path(pattern=r"^[0-9A-Za-z-]{1,64}$", examples=[_ID])]
Headings = list[Annotated[str, Field(max_length=MAX_QUERY_CHARS)]]


class CorrectionRequest(TextFields):
    """Each heading is a UI, name or entry term. One that is in none of the lists is not decided on."""

    pmid: int | None = Field(None, ge=1, le=MAX_PMID, description="With no title or abstract, PubMed's are fetched.")
    accepted: Headings = Field([], description="Suggested, and right.")
    rejected: Headings = Field([], description="Suggested, and wrong.")
    added: Headings = Field([], description="Not suggested, but right.")
    model: str | None = Field(None, max_length=200, description="The version that made the suggestions.")

    _pmid_is_no_boolean = field_validator("pmid", mode="before")(no_boolean)


class CorrectedHeading(BaseModel):
    ui: str = Field(examples=["D001249"])
    name: str = Field(examples=["Asthma"])


class Correction(BaseModel):
    id: str = Field(examples=[_ID])
    created: datetime
    pmid: int | None = Field(examples=[None])
    title: str = Field(examples=[_TITLE])
    abstract: str
    journal: str
    year: int | None = Field(examples=[None])
    keywords: list[str]
    accepted: list[CorrectedHeading]
    rejected: list[CorrectedHeading]
    added: list[CorrectedHeading]
    model: str | None


class CorrectionPage(Page):
    items: list[Correction]


@router.post("/corrections", status_code=201, responses={502: {"description": "PubMed did not answer."}})
async def save_correction(
    body: Annotated[CorrectionRequest, Body(openapi_examples=_EXAMPLES)],
    backend: BackendDep,
    mesh: MeshDep,
    pubmed: PubmedQueueDep,
    settings: SettingsDep,
    response: Response,
) -> Correction:
    """Keep a text with your decisions on its headings, for `medleaf learn`. This alone changes no model."""
    article, pmid = replace(body.article(), pmid=str(body.pmid or "")), body.pmid
    if pmid and not (article.title + article.abstract).strip():
        fetched = await pubmed.call(lambda: fetch_article(pmid, settings))
        article = replace(article, **{name: getattr(fetched, name) for name in TextFields.model_fields})
    decided = body.model_dump(include={*corrections.DECISIONS, "model"})
    correction = await run_in_threadpool(corrections.Correction.checked, article, mesh, **decided)
    saved = await backend.write(lambda connection: corrections.add_correction(connection, correction))
    response.headers["Location"] = f"/corrections/{saved.id}"
    return Correction(**saved.as_dict())


@router.get("/corrections")
async def list_corrections(paging: Annotated[Paging, Query()], backend: BackendDep) -> CorrectionPage:
    """Every correction that has not been deleted, newest first."""
    found = await backend.read(partial(corrections.list_corrections, after=paging.key, limit=paging.limit + 1))
    page, after = paging.cut(found, lambda saved: saved.number)
    return CorrectionPage(items=[Correction(**saved.as_dict()) for saved in page], next=after)


@router.get(
    "/corrections/export",
    response_class=Response,
    responses={
        200: {"description": "Oldest first.", "content": {Format.JSONL.media_type: {}, Format.CSV.media_type: {}}}
    },
)
async def download_corrections(backend: BackendDep, format: CorrectionsFormat = "jsonl") -> Response:
    """All corrections as one file."""
    headers = {
        "Content-Type": Format(format).media_type,
        "Content-Disposition": f'attachment; filename="corrections.{format}"',
    }
    return WrittenResponse(partial(export_corrections, backend.database, format), backend.exports, headers)


@router.get("/corrections/{id}")
async def get_correction(id: CorrectionId, backend: BackendDep) -> Correction:
    """One correction."""
    return Correction(**(await backend.read(lambda connection: corrections.get_correction(connection, id))).as_dict())


@router.delete("/corrections/{id}", status_code=204)
async def delete_correction(id: CorrectionId, backend: BackendDep) -> None:
    """Remove a correction and its text. A model that has already learned from it is not changed."""
    await backend.erase(lambda connection: corrections.delete_correction(connection, id))
