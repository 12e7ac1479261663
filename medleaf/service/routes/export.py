"""One tagged citation as a file."""

import io
from typing import Annotated

from fastapi import APIRouter, Body, Response
from fastapi.concurrency import run_in_threadpool

from medleaf.files.records import Record
from medleaf.files.results import Result
from medleaf.files.writing import Format, write_results
from medleaf.pubmed.eutils import fetch_article
from medleaf.service.dependencies import PubmedQueueDep, SettingsDep, TaggingQueueDep
from medleaf.service.routes.tagging_schemas import TAG_EXAMPLES, TagRequest

router = APIRouter(tags=["MeSH"])


@router.post(
    "/mesh/tag/export",
    response_class=Response,
    responses={
        200: {"description": "The tagged citation.", "content": {format.media_type: {} for format in Format}},
        502: {"description": "PubMed did not answer."},
    },
)
async def export_tagged(
    body: Annotated[TagRequest, Body(openapi_examples=TAG_EXAMPLES)],
    queue: TaggingQueueDep,
    pubmed: PubmedQueueDep,
    settings: SettingsDep,
    format: Format = Format.RIS,
) -> Response:
    """As `/mesh/tag`, but in one of a job's formats. A PubMed record comes with its whole citation."""
    pmid = body.pmid
    article = await pubmed.call(lambda: fetch_article(pmid, settings)) if pmid else body.article()
    tagged, out = await queue.tag([article], body.options()), io.BytesIO()
    await run_in_threadpool(write_results, [Result(Record(article), tagged.predictions[0])], format, out)
    return Response(out.getvalue(), media_type=format.media_type)
