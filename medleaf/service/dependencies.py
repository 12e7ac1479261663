"""What routes can ask for. The providers are async, so that they take no thread from the pool."""

from typing import Annotated, cast

from fastapi import Depends, Request

from medleaf.mesh.thesaurus import Thesaurus
from medleaf.service.metrics import Metrics
from medleaf.service.models import Models, in_use
from medleaf.service.queues import CaptionsQueue, TaggingQueue, WorkQueue
from medleaf.settings import Settings


async def _settings(request: Request) -> Settings:
    return cast(Settings, request.app.state.settings)


async def _metrics(request: Request) -> Metrics:
    return cast(Metrics, request.app.state.metrics)


async def _models(request: Request) -> Models:
    return cast(Models, request.app.state.models)


async def _mesh(request: Request) -> Thesaurus:
    return in_use((await _models(request)).tagger).mesh


async def _tagging_queue(request: Request) -> TaggingQueue:
    return cast(TaggingQueue, request.app.state.tagging_queue)


async def _captions_queue(request: Request) -> CaptionsQueue:
    return cast(CaptionsQueue, request.app.state.captions_queue)


async def _pubmed_queue(request: Request) -> WorkQueue:
    return cast(WorkQueue, request.app.state.pubmed_queue)


async def _strategy_queue(request: Request) -> WorkQueue:
    return cast(WorkQueue, request.app.state.strategy_queue)


SettingsDep = Annotated[Settings, Depends(_settings)]
MetricsDep = Annotated[Metrics, Depends(_metrics)]
ModelsDep = Annotated[Models, Depends(_models)]
MeshDep = Annotated[Thesaurus, Depends(_mesh)]
TaggingQueueDep = Annotated[TaggingQueue, Depends(_tagging_queue)]
CaptionsQueueDep = Annotated[CaptionsQueue, Depends(_captions_queue)]
PubmedQueueDep = Annotated[WorkQueue, Depends(_pubmed_queue)]
StrategyQueueDep = Annotated[WorkQueue, Depends(_strategy_queue)]
