"""Tagging texts, one at a time or in batches."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Response
from pydantic_core import from_json, to_json

from medleaf.pubmed.eutils import fetch_article
from medleaf.service.dependencies import MetricsDep, PubmedQueueDep, SettingsDep, TaggingQueueDep
from medleaf.service.queues import Tagged
from medleaf.service.routes.tagging_schemas import (
    BATCH_EXAMPLES,
    TAG_EXAMPLES,
    BatchAnswer,
    BatchRequest,
    TagAnswer,
    TagRequest,
)

router = APIRouter(tags=["MeSH"])


@router.post("/mesh/tag", response_model=TagAnswer, responses={502: {"description": "PubMed did not answer."}})
async def tag(
    body: Annotated[TagRequest, Body(openapi_examples=TAG_EXAMPLES)],
    queue: TaggingQueueDep,
    pubmed: PubmedQueueDep,
    settings: SettingsDep,
    metrics: MetricsDep,
) -> Response:
    """MeSH headings for a title and abstract, or for a PubMed record."""
    options = body.options()
    if pmid := body.pmid:
        article = await pubmed.call(lambda: fetch_article(pmid, settings))
        record = {"pmid": pmid, "title": article.title, "abstract": article.abstract}
    else:
        article, record = body.article(), {}
    tagged = await queue.tag([article], options)
    metrics.articles_tagged.inc()
    answer = _head(tagged, body.threshold) | record | from_json(tagged.results[0])
    return Response(to_json(answer), media_type="application/json")


@router.post("/mesh/tag/batch", response_model=BatchAnswer)
async def tag_batch(
    body: Annotated[BatchRequest, Body(openapi_examples=BATCH_EXAMPLES)], queue: TaggingQueueDep, metrics: MetricsDep
) -> Response:
    """MeSH headings for up to 256 documents, all from one model version. A document with no text gets no tags."""
    articles = [document.article(f"documents[{i}]: ") for i, document in enumerate(body.documents)]
    tagged = await queue.tag(articles, body.options())
    metrics.articles_tagged.inc(len(articles))
    return Response(_batch_json(body, tagged), media_type="application/json")


def _head(tagged: Tagged, threshold: float | None) -> dict[str, Any]:
    return {
        "model": tagged.tagger.version,
        "mesh_year": tagged.tagger.mesh.year,
        "threshold": tagged.tagger.threshold if threshold is None else threshold,
    }


def _batch_json(body: BatchRequest, tagged: Tagged) -> bytes:
    pairs = zip(body.documents, tagged.results, strict=True)
    results = b",".join([b'{"id":%b,%b' % (to_json(document.id), result[1:]) for document, result in pairs])
    return b"".join((to_json(_head(tagged, body.threshold))[:-1], b',"results":[', results, b"]}"))
