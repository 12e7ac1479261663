"""The scorecard."""

from datetime import date
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from medleaf.service.backend import BackendDep
from medleaf.service.dependencies import ModelsDep
from medleaf.store.scorecard import Scorecard, read_scorecard

router = APIRouter(tags=["PubMed"])


class ScorecardQuery(BaseModel, extra="forbid"):
    model: str | None = Field(
        None, pattern=r"^[\w.-]{1,200}$", description="Only the tags of this version, or of the `starter`."
    )
    since: date | None = Field(None, description="The first night.")
    until: date | None = Field(None, description="The last night.")


@router.get("/scorecard")
async def get_scorecard(asked: Annotated[ScorecardQuery, Query()], backend: BackendDep, models: ModelsDep) -> Scorecard:
    """How Medleaf's tags compared with NLM's indexing, when that arrived for articles that were tagged earlier."""
    model = asked.model and models.registry.full_name("tagger", asked.model)
    return await backend.read(partial(read_scorecard, model=model, since=asked.since, until=asked.until))
