"""Batch jobs: upload a file, poll its progress, download it tagged."""

import tempfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path, PureWindowsPath
from typing import IO, Annotated, BinaryIO, cast
from urllib.parse import quote

import fastapi
from fastapi import APIRouter, File, Form, HTTPException, Query, Response, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from medleaf.files.options import Each, Format, split_branches, split_headings
from medleaf.service.backend import BackendDep
from medleaf.service.dependencies import ModelsDep
from medleaf.service.limits import UploadRoute
from medleaf.service.models import in_use
from medleaf.service.routes.paging import Page, Paging
from medleaf.store import jobs
from medleaf.tagger.tags import TagOptions
from medleaf.worker.job_files import MAX_CITATIONS, PREVIEW_RECORDS, create_job, write_job

router = APIRouter(tags=["Jobs"], route_class=UploadRoute)

MAX_TAGS = 200
"""Per record. Without it, a threshold of 0 would store much of MeSH for each."""
JobId = Annotated[str, fastapi.Path(pattern=r"^[0-9A-Za-z-]{1,64}$", examples=["5f1c0a9be27d4c36a1b2c3d4e5f60718"])]
ColumnName = Annotated[str | None, Form(max_length=200, description="For a table whose names are not known.")]


class RecordProblem(BaseModel):
    id: str = Field(examples=["export.ris#17"])
    reason: str = Field(examples=["it has no title or abstract"])


class PreviewRecord(BaseModel):
    """A record as it was read. Long fields are cut."""

    id: str = Field(examples=["31234567"])
    title: str = Field(examples=["Inhaled steroids for toddlers with asthma"])
    abstract: str = Field(examples=["We followed 120 toddlers for a year."])
    authors: str = Field(examples=["Ames, Beth; Diaz, Eva"])
    journal: str = Field(examples=["Thorax"])
    year: int | None = Field(examples=[2021])


class FileSummary(BaseModel):
    format: str = Field(description="The format that was detected.", examples=["RIS"])
    columns: list[str] = Field(description="A table's header.", examples=[[]])
    preview: list[PreviewRecord] = Field(description=f"The first {PREVIEW_RECORDS} records.")


class Job(BaseModel, from_attributes=True):
    id: str = Field(examples=["5f1c0a9be27d4c36a1b2c3d4e5f60718"])
    name: str = Field(examples=["export.ris"])
    state: jobs.State
    total: int = Field(examples=[1200])
    done: int = Field(description="`tagged` and `skipped` together.", examples=[500])
    tagged: int = Field(examples=[499])
    skipped: int = Field(
        description="Records with no tags. They are in the results too, with the reason.", examples=[1]
    )
    problems: list[RecordProblem] = Field(description=f"The first {jobs.NAMED_PROBLEMS} of those skipped.")
    notes: list[str] = Field(description="What the file holds besides citations.", examples=[[]])
    summary: FileSummary | None = Field(description="How the file was read. Null for a job from release 0.1.0.")
    model: str | None = Field(description="The version used last. Each result names its own.")
    error: str | None = Field(examples=[None])
    created: datetime
    finished: datetime | None


class JobPage(Page):
    items: list[Job]


@router.post("/jobs", status_code=202)
async def submit_job(
    backend: BackendDep,
    models: ModelsDep,
    response: Response,
    file: Annotated[UploadFile, File(description=f"Up to {MAX_CITATIONS:,} citations, as `medleaf tag` reads them.")],
    encoding: Annotated[str | None, Form(max_length=40, description="If not UTF-8, UTF-16 or cp1252.")] = None,
    each: Annotated[Each | None, Form(description="How much of a plain text file is one abstract.")] = None,
    title_column: ColumnName = None,
    abstract_column: ColumnName = None,
    id_column: ColumnName = None,
    limit: Annotated[int, Form(ge=1, le=MAX_TAGS, description="At most this many headings a record.")] = MAX_TAGS,
    threshold: Annotated[float | None, Form(ge=0, le=1, description="By default, the model's own.")] = None,
    branches: Annotated[list[str] | None, Form(max_length=100, description="Tree-number prefixes.")] = None,
    exclude: Annotated[list[str] | None, Form(max_length=1000, description="UIs, names or branches.")] = None,
    check_tags: Annotated[bool, Form(description="False leaves out Humans, Female, Adult and the like.")] = True,
) -> Job:
    """The file is read whole before this answers, so a bad one is refused here and a job is never partial."""
    prefixes, excluded = split_branches(branches), split_headings(exclude)
    options = TagOptions(limit=limit, threshold=threshold, branches=prefixes, exclude=excluded, check_tags=check_tags)
    columns = {"title": title_column, "abstract": abstract_column, "id": id_column}
    name = "".join(filter(str.isprintable, PureWindowsPath(file.filename or "").name))[-200:] or "upload"
    for outage in (await backend.outages()).values():
        if outage:
            raise outage

    def store() -> jobs.Job:
        if prefixes or excluded:
            in_use(models.tagger).check_options(options)
        return create_job(backend.database, file.file, name, options, encoding=encoding, each=each, columns=columns)

    job = await backend.files.run(store)
    await backend.announce_job()
    response.headers["Location"] = f"/jobs/{job.id}"
    return Job.model_validate(job)


@router.get("/jobs")
async def list_jobs(paging: Annotated[Paging, Query()], backend: BackendDep) -> JobPage:
    """Every job that has not been deleted, newest first."""
    found = await backend.read(lambda connection: jobs.list_jobs(connection, after=paging.key, limit=paging.limit + 1))
    page, after = paging.cut(found, lambda job: job.number)
    return JobPage(items=list(map(Job.model_validate, page)), next=after)


@router.get("/jobs/{id}")
async def get_job(id: JobId, backend: BackendDep) -> Job:
    """A job's progress."""
    return Job.model_validate(await backend.read(lambda connection: jobs.get_job(connection, id)))


@router.get(
    "/jobs/{id}/results",
    response_class=StreamingResponse,
    responses={
        200: {"description": "Every record, in order.", "content": {format.media_type: {} for format in Format}},
        409: {"description": "The job is not done."},
    },
)
async def get_job_results(id: JobId, backend: BackendDep, format: Format = Format.JSONL) -> Response:
    """Download a finished job's records with their tags."""
    job = await backend.read(lambda connection: jobs.get_job(connection, id))
    if job.state != "done":
        raise HTTPException(409, f"the job is {job.state}: {job.error or f'{job.done:,} of {job.total:,} are done'}")

    def write() -> tuple[IO[bytes], int]:
        # Written whole before any is sent, so that a failure gives an error and never a short file.
        out = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            write_job(backend.database, job, format, cast(BinaryIO, out))
        except BaseException:
            out.close()
            raise
        return out, out.seek(0, 2)

    out, size = await backend.files.run(write)
    name = quote(f"{Path(job.name.removesuffix('.gz')).stem}-tagged.{format}", safe="")
    headers = {
        "Content-Length": str(size),
        "Content-Disposition": f"attachment; filename=\"{name}\"; filename*=utf-8''{name}",
    }
    return StreamingResponse(_blocks(out), headers=headers, media_type=format.media_type)


@router.delete("/jobs/{id}", status_code=204)
async def delete_job(id: JobId, backend: BackendDep) -> None:
    """Stop a job, and remove its text and results."""
    await backend.erase(lambda connection: jobs.delete_job(connection, id))


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while block := file.read(1 << 20):
            yield block
