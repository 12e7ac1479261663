"""Every failure as RFC 9457 problem details."""

import errno
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from medleaf import errors
from medleaf.service.logs import request_id

MEDIA_TYPE = "application/problem+json"
RETRY_AFTER_SECONDS = 2
MAX_FIELD_ERRORS = 20
STATUS_OF_ERROR: dict[type, int] = {
    errors.InputError: 422,
    errors.TooLargeError: 413,
    errors.NotFoundError: 404,
    errors.UpstreamError: 502,
    errors.UnavailableError: 503,
    errors.CheckpointError: 503,
}


class FieldError(BaseModel):
    field: str = Field(examples=["threshold"])
    detail: str = Field(examples=["Input should be less than or equal to 1"])


class Problem(BaseModel):
    """RFC 9457 problem details."""

    type: str = Field(examples=["about:blank"])
    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])
    detail: str = Field(examples=["threshold: Input should be less than or equal to 1"])
    request_id: str = Field(description="The id under which the log has this request.", examples=["5f1c0a9be27d4c36"])
    errors: list[FieldError] = Field([], description="The fields at fault, where the request did not fit the schema.")
    columns: list[str] = Field([], description="An uploaded table's header, where its columns must be named.")


def problem(
    status: int,
    detail: str,
    *,
    headers: Mapping[str, str] | None = None,
    fields: list[FieldError] | None = None,
    columns: list[str] | None = None,
) -> Response:
    body = Problem(
        type="about:blank",
        title=HTTPStatus(status).phrase,
        status=status,
        detail=detail,
        request_id=request_id.get(),
        errors=fields or [],
        columns=columns or [],
    )
    retry = {"Retry-After": str(RETRY_AFTER_SECONDS)} if status == 503 else {}
    return Response(body.model_dump_json(exclude_defaults=True), status, {**retry, **(headers or {})}, MEDIA_TYPE)


def add_problem_handlers(app: FastAPI) -> None:
    @app.exception_handler(errors.MedleafError)
    async def expected_failure(_: Request, error: errors.MedleafError) -> Response:
        status = next((STATUS_OF_ERROR[cls] for cls in type(error).__mro__ if cls in STATUS_OF_ERROR), 500)
        return problem(status, str(error), columns=error.columns if isinstance(error, errors.ColumnsError) else None)

    @app.exception_handler(OSError)
    async def full_disk(_: Request, error: OSError) -> Response:
        """Outside the database, which reports its own disk, a request writes only to temporary files."""
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise error
        return problem(503, "the server's temporary folder is full")

    @app.exception_handler(HTTPException)
    async def http_failure(_: Request, error: HTTPException) -> Response:
        return problem(error.status_code, error.detail, headers=error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid_request(_: Request, error: RequestValidationError) -> Response:
        return invalid_fields(422, error)


def invalid_fields(status: int, error: RequestValidationError) -> Response:
    fields = [_field_error(fault) for fault in error.errors()[:MAX_FIELD_ERRORS]]
    return problem(status, "; ".join(f"{fault.field}: {fault.detail}" for fault in fields), fields=fields)


def _field_error(fault: Mapping[str, Any]) -> FieldError:
    """Name the field as `documents[3].title`, and leave out the value that was sent."""
    source, *steps = fault["loc"]
    name = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:80]}" for step in steps).removeprefix(".")
    return FieldError(field=name or source, detail=fault["msg"].removeprefix("Value error, "))
