"""Synthetic chest X-ray captions: generating, discriminating, encoding and interpolating."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from medleaf.captions.results import (
    DEFAULT_STEPS,
    DEFAULT_TEMPERATURE,
    MAX_CAPTION_CHARS,
    MAX_CAPTIONS,
    MAX_ENCODED,
    MAX_SEED,
    MAX_STEPS,
    MAX_TEMPERATURE,
    Discrimination,
    Generation,
    InterpolationStep,
)
from medleaf.service.dependencies import CaptionsQueueDep, ModelsDep
from medleaf.service.models import in_use

router = APIRouter(tags=["Captions"])

_NORMAL = "The heart is normal in size and both lungs are clear."
_ENLARGED = "Moderate cardiomegaly with a small right pleural effusion."
Text = Annotated[str, Field(min_length=1, max_length=MAX_CAPTION_CHARS)]
Label = Annotated[
    str | None, Field(description="One of `GET /captions/labels`, in any letter case.", examples=["cardiomegaly"])
]


class GenerateRequest(BaseModel, extra="forbid"):
    label: Label = None
    n: int = Field(1, ge=1, le=MAX_CAPTIONS, examples=[3])
    temperature: float = Field(DEFAULT_TEMPERATURE, ge=0, le=MAX_TEMPERATURE)
    seed: int | None = Field(None, ge=0, le=MAX_SEED, description="Default: a random one.", examples=[7])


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


class Codes(BaseModel):
    model: str
    codes: list[list[float]] = Field(description="In the order of `captions`. Each has length one.")


class Interpolation(BaseModel):
    model: str
    captions: list[InterpolationStep]


@router.get("/captions/labels")
async def caption_labels(models: ModelsDep) -> Labels:
    """The labels that the current model takes."""
    captioner = in_use(models.captioner)
    return Labels(model=captioner.version, labels=list(captioner.labels))


@router.post("/captions/generate")
async def generate_captions(queue: CaptionsQueueDep, body: GenerateRequest | None = None) -> Generation:
    """New captions, never one of the training reports. They are synthetic, and not for clinical use."""
    options = (body or GenerateRequest()).model_dump()
    return await queue.run(lambda captioner: captioner.generate(**options))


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
