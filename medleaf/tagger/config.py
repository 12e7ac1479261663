"""The shape of the network and the reach of its walk. A checkpoint stores these."""

from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator


class NetworkConfig(BaseModel, frozen=True, extra="forbid"):
    width: int = Field(128, ge=8, description="Size of word, token and heading vectors.")
    encoder: Literal["convolutions", "gru"] = "convolutions"
    convolutions: int = Field(1, ge=0, description="Residual convolutions in the encoder.")
    walk_width: int = Field(64, ge=4, description="Size of the state that is carried down the tree.")
    attention: Literal["dot", "node"] = Field("dot", description="A dot product, or the paper's MLP for each node.")
    step: Literal["gates", "gru"] = Field(
        default_factory=lambda earlier: "gru" if earlier.get("attention") == "node" else "gates",
        description="How a node's state follows from its parent's.",
    )
    run: int = Field(4, ge=1, description="The walk needs only topics, so it attends to runs of this many tokens.")
    judged: bool = Field(True, description="Without a judge, the headings are where the likely paths end.")
    judge_width: int = Field(96, ge=4, multiple_of=4, description="Size of a candidate heading's hidden state.")
    open_threshold: float = Field(0.08, gt=0, lt=1, description="A child opens when its path is this probable...")
    clue_threshold: float = Field(0.2, gt=0, description="...or when a clue this strong lies below it.")
    beam: int = Field(48, ge=1, description="The most nodes that one text opens on one level.")
    candidates: int = Field(64, ge=1, description="The most headings that are judged for one text.")
    finalists: int = Field(24, ge=1, description="The candidates that are judged again, in sight of each other.")

    @model_validator(mode="after")
    def _attention_fits_step(self) -> Self:
        if self.attention == "node" and self.step != "gru":
            raise ValueError("attention=node needs step=gru")
        return self
