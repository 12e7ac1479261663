"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.concurrency import run_in_threadpool
from fastapi.middleware import Middleware

from medleaf.service.access import AccessControl
from medleaf.service.backend import Backend
from medleaf.service.limits import MIB, BodyLimits
from medleaf.service.metrics import Metrics
from medleaf.service.models import Models, in_use
from medleaf.service.openapi import complete_schema
from medleaf.service.pages import add_pages
from medleaf.service.problems import add_problem_handlers
from medleaf.service.queues import CaptionsQueue, TaggingQueue, WorkQueue
from medleaf.service.request_logging import RequestLogging
from medleaf.service.routes import (
    annif,
    articles,
    captions,
    corrections,
    descriptors,
    export,
    jobs,
    runs,
    scorecard,
    status,
    strategy,
    tagging,
)
from medleaf.settings import Settings

ROUTERS = (
    tagging.router,
    export.router,
    descriptors.router,
    strategy.router,
    corrections.router,
    jobs.router,
    articles.router,
    runs.router,
    scorecard.router,
    captions.router,
    annif.router,
    status.router,
)


def create_app(settings: Settings) -> FastAPI:
    metrics, models = Metrics(), Models(settings)
    tagging_queue = TaggingQueue(models.tagger, settings.queue_size)
    captions_queue = CaptionsQueue(models.captioner)
    pubmed_queue = WorkQueue("pubmed", capacity=32, threads=16)
    strategy_queue = WorkQueue("strategy", capacity=16)
    for queue in (tagging_queue, captions_queue, pubmed_queue, strategy_queue):
        metrics.watch(queue)
    backend = Backend(settings, lambda: in_use(models.tagger))

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with (
            models.reloading(),
            closing(tagging_queue),
            closing(captions_queue),
            closing(pubmed_queue),
            closing(strategy_queue),
        ):
            # The pool's first use imports modules, which would stall the event loop under the first load.
            await run_in_threadpool(int)
            async with backend:
                yield

    app = FastAPI(
        title="Medleaf",
        version=version("medleaf"),
        summary="MeSH headings for biomedical abstracts, and synthetic chest X-ray captions.",
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
        middleware=[
            Middleware(RequestLogging, metrics),
            Middleware(AccessControl, settings),
            Middleware(BodyLimits, settings.max_upload_mb * MIB),
        ],
    )
    app.state.settings = settings
    app.state.metrics = metrics
    app.state.models = models
    app.state.tagging_queue = tagging_queue
    app.state.captions_queue = captions_queue
    app.state.pubmed_queue = pubmed_queue
    app.state.strategy_queue = strategy_queue
    app.state.backend = backend
    add_problem_handlers(app)
    for router in ROUTERS:
        app.include_router(router)
    add_pages(app)
    complete_schema(app.openapi(), needs_key=settings.api_key is not None)
    return app
