"""The state of the service: its models, health and metrics."""

import asyncio
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, Field

from medleaf.checkpoints.checkpoint import Kind
from medleaf.errors import UnavailableError
from medleaf.service.backend import BackendDep
from medleaf.service.dependencies import MetricsDep, ModelsDep
from medleaf.service.versions import ModelVersion, list_versions

router = APIRouter(tags=["Status"])


class Status(BaseModel):
    status: Literal["ok"]


class ModelList(BaseModel):
    serving: dict[Kind, str | None] = Field(description="The version of each kind that answers requests now.")
    refused: dict[Kind, str] = Field(description="Why a promoted version is not the one that is serving.")
    items: list[ModelVersion]


@router.get("/models")
def list_models(models: ModelsDep) -> ModelList:
    """Every model version, and which are in use."""
    return ModelList(
        serving={each.kind: each.model.version if each.model else None for each in models.reloaders},
        refused={each.kind: each.refusal for each in models.reloaders if each.refusal},
        items=list_versions(models.registry),
    )


@router.get("/health")
async def health() -> Status:
    """Answers for as long as the process does, however busy it is."""
    return Status(status="ok")


@router.get("/ready", responses={503: {"description": "No tagger is loaded."}})
async def ready(models: ModelsDep) -> Status:
    """Whether tagging can answer. The database and the broker do not count, as tagging needs neither."""
    if models.tagger.model is None:
        raise UnavailableError("no tagger is loaded: GET /models says why")
    return Status(status="ok")


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(metrics: MetricsDep, backend: BackendDep) -> Response:
    """Latency, queue depth, articles tagged, the time of the last good night and the scorecard, for Prometheus."""
    servers_up, stored = await asyncio.gather(backend.health(), backend.metrics())
    return Response(metrics.exposition(servers_up, stored), media_type=CONTENT_TYPE_LATEST)
