"""Annif's REST API, for the tools that libraries already have. The current tagger is its one project."""

import re
from collections.abc import Callable, Coroutine, Sequence
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect

from medleaf.article import Article
from medleaf.errors import InputError, NotFoundError, TooLargeError
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.service.access import ANNIF_PATH
from medleaf.service.backend import BackendDep
from medleaf.service.dependencies import MeshDep, MetricsDep, ModelsDep, TaggingQueueDep
from medleaf.service.metrics import Metrics
from medleaf.service.models import in_use
from medleaf.service.problems import invalid_fields, problem
from medleaf.service.queues import TaggingQueue
from medleaf.service.routes import annif_schemas as schemas
from medleaf.store.corrections import Correction, add_correction
from medleaf.tagger.tags import TagOptions

PROJECT_ID, VOCAB_ID, LANGUAGE = "mesh-en", "mesh", "en"
# Annif gives no subject that scores 0, and scores have three decimals.
_LEAST_SCORE = 0.001
# NLM's yearly graphs put the year before the UI, and the URI of a pair has the qualifier's UI after it.
_HEADING_URI = re.compile(r"<?https?://id\.nlm\.nih\.gov/mesh/(?:\d{4}/)?(D\d+)(?:Q\d+)?>?")


class AnnifRoute(APIRoute):
    """Annif answers invalid input with 400, where Medleaf's own routes answer 422."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_as_annif(request: Request) -> Response:
            try:
                await request.body()  # FastAPI would take a body of another type for an empty form, unread.
                return await handle(request)
            except ClientDisconnect:
                return problem(400, "the body was cut off")
            except RequestValidationError as error:
                return invalid_fields(400, error)
            except TooLargeError:
                raise
            except InputError as error:
                return problem(400, str(error))

        return handle_as_annif


async def _check_project(project_id: Annotated[str, Path(examples=[PROJECT_ID])]) -> None:
    if project_id != PROJECT_ID:
        raise NotFoundError(f"there is no project {project_id[:100]!r}: the only one is {PROJECT_ID}")


router = APIRouter(prefix=ANNIF_PATH, tags=["Annif"], route_class=AnnifRoute)
_OF_PROJECT: dict[str, Any] = {
    "dependencies": [Depends(_check_project)],
    "responses": {"4XX": {"description": "400 for invalid input, and 404 for an unknown project."}},
}


@router.get("/")
async def annif_info() -> schemas.ApiInfo:
    """The API's name, and Medleaf's version."""
    return schemas.ApiInfo(title="Annif REST API, served by Medleaf", version=version("medleaf"))


@router.get("/vocabs")
async def annif_vocabs(mesh: MeshDep) -> schemas.Vocabs:
    """The one vocabulary: the headings of the current tagger's MeSH."""
    return schemas.Vocabs(vocabs=[_vocab(mesh)])


@router.get("/projects")
async def annif_projects(models: ModelsDep) -> schemas.Projects:
    """The one project."""
    return schemas.Projects(projects=[await annif_project(models)])


@router.get("/projects/{project_id}", **_OF_PROJECT)
async def annif_project(models: ModelsDep) -> schemas.Project:
    """The current tagger."""
    tagger = in_use(models.tagger)
    return schemas.Project(
        project_id=PROJECT_ID,
        name=f"Medleaf MeSH {tagger.mesh.year} English",
        language=LANGUAGE,
        backend=schemas.ProjectBackend(backend_id="medleaf"),
        vocab=_vocab(tagger.mesh),
        vocab_language=LANGUAGE,
        is_trained=True,
        modification_time=tagger.created,
    )


@router.post("/projects/{project_id}/suggest", **_OF_PROJECT)
async def annif_suggest(
    form: Annotated[schemas.SuggestForm, Form()], request: Request, queue: TaggingQueueDep, metrics: MetricsDep
) -> schemas.Subjects:
    """Headings for one text."""
    if "text" not in await request.form():  # FastAPI cannot tell a missing field from an empty one.
        raise InputError("text: Field required")
    [results] = await _suggest([form.article()], form, queue, metrics)
    return schemas.Subjects(results=results)


@router.post("/projects/{project_id}/suggest-batch", **_OF_PROJECT)
async def annif_suggest_batch(
    body: schemas.AnnifBatch, options: Annotated[schemas.Options, Query()], queue: TaggingQueueDep, metrics: MetricsDep
) -> list[schemas.DocumentSubjects]:
    """Headings for up to 32 texts, in their order."""
    articles = [schemas.as_article(one.text, one.metadata, f"documents[{i}]: ") for i, one in enumerate(body.documents)]
    answers = zip(body.documents, await _suggest(articles, options, queue, metrics), strict=True)
    return [schemas.DocumentSubjects(results=results, document_id=one.document_id) for one, results in answers]


@router.post("/projects/{project_id}/learn", status_code=204, **_OF_PROJECT)
async def annif_learn(documents: list[schemas.IndexedDocument], mesh: MeshDep, backend: BackendDep) -> None:
    """Save each document as a correction, for `medleaf learn`. One without text or subjects is passed over."""
    usable = [(f"[{i}]: ", one) for i, one in enumerate(documents) if one.text.strip() and one.subjects]
    corrections = await run_in_threadpool(lambda: [_correction(one, mesh, place) for place, one in usable])
    await backend.write(lambda connection: [add_correction(connection, one) for one in corrections])


def _vocab(mesh: Thesaurus) -> schemas.Vocab:
    return schemas.Vocab(vocab_id=VOCAB_ID, languages=[LANGUAGE], size=len(mesh), loaded=True)


async def _suggest(
    articles: Sequence[Article], options: schemas.Options, queue: TaggingQueue, metrics: Metrics
) -> list[list[schemas.SuggestedSubject]]:
    tagged = await queue.tag(
        articles, TagOptions(threshold=max(options.threshold, _LEAST_SCORE), limit=options.limit or 1)
    )
    metrics.articles_tagged.inc(len(articles))
    return [
        [
            schemas.SuggestedSubject(uri=tag.uri, label=tag.name, notation=tag.path[-1].tree_number, score=tag.score)
            for tag in prediction.tags[: options.limit]
        ]
        for prediction in tagged.predictions
    ]


def _correction(document: schemas.IndexedDocument, mesh: Thesaurus, place: str) -> Correction:
    """Annif passes over a subject that its vocabulary lacks. A document with no other is refused, not lost."""
    uris = (_HEADING_URI.fullmatch(subject.uri.strip()) for subject in document.subjects)
    if not (uis := [uri[1] for uri in uris if uri and mesh.find(uri[1]) is not None]):
        raise InputError(
            f"{place}no subject is a heading of MeSH {mesh.year}, as http://id.nlm.nih.gov/mesh/D001249 is; "
            "nothing was saved"
        )
    return Correction.checked(schemas.as_article(document.text, document.metadata, place), mesh, added=uis)
