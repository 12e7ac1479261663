"""Synthetic chest X-ray captions: generating, exporting, discriminating, encoding and interpolating."""

from functools import partial
from typing import Annotated, get_args

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from medleaf.captions.export import ExportFormat, write_captions
from medleaf.captions.results import (
    DEFAULT_STEPS,
    DEFAULT_TEMPERATURE,
    MAX_CAPTION_CHARS,
    MAX_CAPTIONS,
    MAX_ENCODED,
    MAX_SEED,
    MAX_STEPS,
    MAX_STREAMED,
    MAX_TEMPERATURE,
    Discrimination,
    Generation,
    InterpolationStep,
)
from medleaf.files.options import Format
from medleaf.service.backend import BackendDep
from medleaf.service.dependencies import CaptionsQueueDep, ModelsDep
from medleaf.service.models import in_use
from medleaf.service.streaming import WrittenResponse

router = APIRouter(tags=["Captions"])

_NORMAL = "The heart is normal in size and both lungs are clear."
_ENLARGED = "Moderate cardiomegaly with a small right pleural effusion."
Text = Annotated[str, Field(min_length=1, max_length=MAX_CAPTION_CHARS)]
Label = Annotated[
    str | None, Field(description="One of `GET /captions/labels`, in any letter case.", examples=["cardiomegaly"])
]
Findings = Annotated[list[str], Field(max_length=100, description="Names from `GET /captions/labels`.")]


class GenerateRequest(BaseModel, extra="forbid"):
    label: Label = None
    with_: Findings = Field([], alias="with", examples=[["pleural effusion"]])
    without: Findings = Field([], examples=[["atelectasis"]])
    n: int = Field(1, ge=1, le=MAX_CAPTIONS, description="For more, use `POST /captions/export`.", examples=[3])
    temperature: float = Field(DEFAULT_TEMPERATURE, ge=0, le=MAX_TEMPERATURE)
    seed: int | None = Field(None, ge=0, le=MAX_SEED, description="Default: a random one.", examples=[7])


class CaptionExportRequest(GenerateRequest):
    n: int = Field(1, ge=1, le=MAX_STREAMED, examples=[3])
    format: ExportFormat = "jsonl"


class DiscriminateRequest(BaseModel, extra="forbid"):
    caption: Text = Field(examples=[_ENLARGED])
    label: Label = None


class EncodeRequest(BaseModel, extra="forbid"):
    captions: list[Text] = Field(max_length=MAX_ENCODED, examples=[[_NORMAL, _ENLARGED]])


class InterpolateRequest(BaseModel, extra="forbid"):
    start: Text = Field(examples=[_NORMAL])
    end: Text = Field(examples=[_ENLARGED])
    steps: int = Field(DEFAULT_STEPS, ge=2, le=MAX_STEPS, description="Both ends are counted.")


class Labels(BaseModel):
    model: str
    labels: list[str] = Field(description="Empty for an unconditional model.")
    findings: list[str] = Field(description="Those that `with` takes. Empty for a model from before 0.3.0.")


class Codes(BaseModel):
    model: str
    codes: list[list[float]] = Field(description="In the order of `captions`. Each has length one.")


class Interpolation(BaseModel):
    model: str
    captions: list[InterpolationStep]


@router.get("/captions/labels")
async def caption_labels(models: ModelsDep) -> Labels:
    """The labels and findings that the current model takes."""
    captioner = in_use(models.captioner)
    return Labels(model=captioner.version, labels=list(captioner.labels), findings=list(captioner.findings))


@router.post("/captions/generate")
async def generate_captions(queue: CaptionsQueueDep, body: GenerateRequest | None = None) -> Generation:
    """New captions, never one of the training reports. They are synthetic, and not for clinical use."""
    options = (body or GenerateRequest()).model_dump()
    return await queue.run(lambda captioner: captioner.generate(**options))


@router.post(
    "/captions/export",
    response_class=Response,
    responses={200: {"content": {Format(name).media_type: {} for name in get_args(ExportFormat)}}},
)
async def export_captions(body: CaptionExportRequest, models: ModelsDep, backend: BackendDep) -> Response:
    """The same captions as `/captions/generate` gives, as a streamed file. A failure on the way cuts the connection."""
    stream = in_use(models.captioner).stream(**body.model_dump(exclude={"format"}))
    headers = {
        "Content-Type": Format(body.format).media_type,
        "Content-Disposition": f'attachment; filename="captions-{stream.seed}.{body.format}"',
    }
    # Not in the captions queue, which a long export would hold up.
    return WrittenResponse(partial(write_captions, stream, body.format), backend.caption_exports, headers)


@router.post("/discriminate")
async def discriminate(body: DiscriminateRequest, queue: CaptionsQueueDep) -> Discrimination:
    """Whether a text reads like a real caption and, with a label, how well it fits that."""
    return await queue.run(lambda captioner: captioner.discriminate(body.caption, body.label))


@router.post("/captions/encode")
async def encode_captions(body: EncodeRequest, queue: CaptionsQueueDep) -> Codes:
    """The captions' continuous codes."""
    return await queue.run(lambda captioner: Codes(model=captioner.version, codes=captioner.encode(body.captions)))


@router.post("/captions/interpolate")
async def interpolate_captions(body: InterpolateRequest, queue: CaptionsQueueDep) -> Interpolation:
    """The model's captions at even steps from one caption's code to another's."""
    return await queue.run(
        lambda captioner: Interpolation(
            model=captioner.version, captions=captioner.interpolate(body.start, body.end, body.steps)
        )
    )
