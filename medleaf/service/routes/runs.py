"""The nightly runs."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field

from medleaf.service.backend import BackendDep
from medleaf.service.dependencies import SettingsDep
from medleaf.service.routes.paging import Page, Paging
from medleaf.store import cursor, runs
from medleaf.worker.schedule import next_due

router = APIRouter(tags=["PubMed"])


class RunCounts(BaseModel):
    """They add up to the records of the run's files."""

    new: int = Field(examples=[4210])
    changed: int = Field(description="Revised with another text, and so tagged again.", examples=[310])
    unchanged: int = Field(description="Revised with the same text.", examples=[15480])
    deleted: int = Field(examples=[20])
    superseded: int = Field(description="Passed over for a higher version or a newer file's record.", examples=[0])
    set_aside: int = Field(description="Unusable; `/runs/{id}/set-aside` says why.", examples=[0])


class Progress(BaseModel, from_attributes=True):
    file: str = Field(examples=["pubmed26n1347.xml.gz"])
    records_read: int = Field(description="From this file, so far.", examples=[20000])
    records_done: int = Field(description="Those of them that no longer wait for the tagger.", examples=[17500])
    files_left: int = Field(description="This one included.", examples=[1])


class Run(BaseModel, from_attributes=True):
    id: int = Field(examples=[12])
    state: runs.State = Field(description="A `waiting` run is between two files. A later run resumes a broken one.")
    started: datetime
    finished: datetime | None
    files: list[str] = Field(description="Those that this run completed.", examples=[["pubmed26n1346.xml.gz"]])
    counts: RunCounts
    error: str | None = Field(examples=[None])
    notes: list[str] = Field(description="Gaps in NLM's files, and files published again.", examples=[[]])


class RunPage(Page):
    items: list[Run]
    cursor: str | None = Field(description="The newest file that is applied.", examples=["pubmed26n1346.xml.gz"])
    progress: Progress | None = Field(description="Of the run that is under way, if one is.")
    next_due: datetime | None = Field(description="When the next run should start; null while one is under way.")
    scheduled: bool = Field(description="True with Celery, whose beat starts the runs. Otherwise cron or a user must.")


class SetAside(BaseModel):
    file: str = Field(examples=["pubmed26n1346.xml.gz"])
    id: str = Field(description="Its PMID, or its line in the file.", examples=["line 5120"])
    reason: str = Field(examples=["it has no PMID"])


class SetAsidePage(Page):
    items: list[SetAside]


@router.get("/runs")
async def list_runs(paging: Annotated[Paging, Query()], backend: BackendDep, settings: SettingsDep) -> RunPage:
    """Each run with its counts and errors, newest first."""

    def read() -> RunPage:
        found = runs.current_runs(backend.database, after=paging.key, limit=paging.limit + 1)
        page, after = paging.cut(found, lambda run: run.id)
        latest = runs.current_runs(backend.database)
        under_way = bool(latest) and latest[0].state in ("running", "waiting")
        with backend.database.reading() as connection:
            progress = cursor.read_progress(connection) if under_way else None
            return RunPage(
                items=list(map(Run.model_validate, page)),
                next=after,
                cursor=cursor.newest_applied(connection),
                progress=progress and Progress.model_validate(progress),
                next_due=None if under_way else next_due(latest, settings, datetime.now(UTC)),
                scheduled=settings.broker_url is not None,
            )

    return await backend.queries.run(read)


@router.get("/runs/{id}/set-aside")
async def list_set_aside(
    id: Annotated[int, Path(ge=1, le=10**15)], paging: Annotated[Paging, Query()], backend: BackendDep
) -> SetAsidePage:
    """The records that a run could not use, each with its reason."""
    rows = await backend.read(
        lambda connection: runs.list_set_aside(connection, id, after=paging.key, limit=paging.limit + 1)
    )
    page, after = paging.cut(rows, lambda row: row.id)
    return SetAsidePage(items=[SetAside(file=row.file, id=row.record, reason=row.reason) for row in page], next=after)
