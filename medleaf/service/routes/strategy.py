"""From seed studies to a search strategy."""

import io
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter, Body, Depends, File, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, StringConstraints, model_validator

from medleaf.article import Article, Concept
from medleaf.files.indexing import parse_headings
from medleaf.files.writing import Format, write_rows
from medleaf.pubmed.eutils import MAX_PMID
from medleaf.service.dependencies import ModelsDep, PubmedQueueDep, SettingsDep, StrategyQueueDep
from medleaf.service.limits import UploadRoute
from medleaf.service.models import in_use
from medleaf.service.routes.tagging_schemas import BATCH_EXAMPLES, Document
from medleaf.strategy.blocks import Block, Term
from medleaf.strategy.seeds import MAX_SEEDS, fetch_seeds, read_seeds
from medleaf.strategy.strategy import Strategy, build_strategy

router = APIRouter(tags=["Search strategies"], responses={502: {"description": "PubMed did not answer."}})
uploads = APIRouter(route_class=UploadRoute)

Name = Annotated[str, StringConstraints(max_length=1000)]
GridFormat = Literal["xlsx", "csv", "tsv"]
EXAMPLES: dict[str, Any] = {
    "documents": {"summary": "Two seeds", "value": {"documents": BATCH_EXAMPLES["two"]["value"]["documents"]}},
    "pmids": {"summary": "A PubMed record, fetched from NCBI", "value": {"pmids": [9742976]}},
}


class SeedDocument(Document):
    headings: list[Name] = Field([], max_length=200, description="As in MEDLINE. Without any, Medleaf suggests them.")
    supplementary: list[Name] = Field([], max_length=200, description="The names of supplementary concepts.")
    suggested: bool = Field(False, description="Whether `headings` are Medleaf's, from an earlier answer.")

    def seed(self, place: str) -> Article:
        concepts = tuple(Concept("", name) for name in self.supplementary)
        headings = parse_headings(self.headings)
        return replace(self.article(place), id=str(self.id), headings=headings, supplementary=concepts)


class GivenTerm(BaseModel):
    kind: Literal["heading", "concept", "text"]
    name: Name = Field(description="A heading's UI, name or entry term; a concept's name; or a phrase.")
    explode: bool = Field(True, description="Whether a heading includes those below it.")
    ui: Name = ""


class GivenBlock(BaseModel):
    """An answer's blocks can be sent as they are: their evidence is ignored."""

    name: Name = ""
    terms: list[GivenTerm] = Field(max_length=500)

    def block(self) -> Block:
        return Block(self.name, tuple(Term(**term.model_dump()) for term in self.terms))


class StrategyRequest(BaseModel, extra="forbid"):
    documents: list[SeedDocument] = Field([], max_length=MAX_SEEDS)
    pmids: list[Annotated[int, Field(ge=1, le=MAX_PMID)]] = Field([], max_length=MAX_SEEDS)
    blocks: list[GivenBlock] | None = Field(None, max_length=20, description="Test these instead of suggesting any.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.documents) == bool(self.pmids):
            raise ValueError(f"give 1 to {MAX_SEEDS} seeds, either as documents or as pmids")
        return self


@router.post("/mesh/strategy")
async def suggest_strategy(
    body: Annotated[StrategyRequest, Body(openapi_examples=EXAMPLES)],
    queue: StrategyQueueDep,
    pubmed: PubmedQueueDep,
    models: ModelsDep,
    settings: SettingsDep,
) -> Strategy:
    """Concept blocks and queries that find studies like the seeds. They are a draft for a searcher to review."""
    given: list[str | int] = [*body.pmids, *(document.id for document in body.documents)]
    ids = {str(id): id for id in given}
    if body.pmids:
        articles = await pubmed.call(partial(fetch_seeds, body.pmids, settings))
    else:
        articles = [document.seed(f"documents[{i}]: ") for i, document in enumerate(body.documents)]
    blocks = None if body.blocks is None else [block.block() for block in body.blocks]
    suggested = {str(document.id) for document in body.documents if document.suggested}
    return await queue.call(
        partial(build_strategy, in_use(models.tagger), articles, blocks, ids=ids, suggested=suggested)
    )


@router.post(
    "/mesh/strategy/grid",
    response_class=Response,
    responses={200: {"content": {format.media_type: {} for format in (Format.XLSX, Format.CSV, Format.TSV)}}},
)
async def export_grid(
    strategy: Annotated[Strategy, Depends(suggest_strategy)], format: GridFormat = "xlsx"
) -> Response:
    """The same request's grid of seeds against headings, as a spreadsheet."""
    await run_in_threadpool(write_rows, strategy.table(), format, out := io.BytesIO())
    return Response(out.getvalue(), media_type=Format(format).media_type)


@uploads.post("/mesh/strategy/file")
async def suggest_strategy_from_file(
    file: Annotated[UploadFile, File(description="Any file that a job takes, or a list of PMIDs.")],
    queue: StrategyQueueDep,
    pubmed: PubmedQueueDep,
    models: ModelsDep,
    settings: SettingsDep,
) -> Strategy:
    """As `/mesh/strategy`, with the seeds in a file."""
    articles = await pubmed.call(partial(read_seeds, file.file, settings, name=(file.filename or "")[-100:]))
    return await queue.call(partial(build_strategy, in_use(models.tagger), articles))


router.include_router(uploads)
