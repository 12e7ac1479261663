"""The shape of the network and the limits of its search. A checkpoint stores these."""

from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator


class NetworkConfig(BaseModel, frozen=True, extra="forbid"):
    width: int = Field(128, ge=8, description="Size of the embeddings of words and descriptors, and of token states.")
    encoder: Literal["convolutions", "gru"] = "convolutions"
    convolutions: int = Field(1, ge=0, description="Residual convolutions in the encoder.")
    decoder_width: int = Field(64, ge=4, description="Size of the tree decoder's state.")
    attention: Literal["dot", "node"] = Field("dot", description="A dot product, or the paper's MLP for each node.")
    cell: Literal["gates", "gru"] = Field(
        default_factory=lambda earlier: "gru" if earlier.get("attention") == "node" else "gates",
        description="How a node's state follows from its parent's.",
    )
    pooling_window: int = Field(4, ge=1, description="The decoder attends to sums of this many tokens.")
    scored: bool = Field(True, description="Without the candidate scorer, the headings are where likely paths end.")
    scorer_width: int = Field(96, ge=4, multiple_of=4, description="Size of a candidate's hidden state.")
    open_threshold: float = Field(0.08, gt=0, lt=1, description="A child opens when its path is this probable...")
    lexical_threshold: float = Field(0.2, gt=0, description="...or when a lexical feature this strong lies below it.")
    beam: int = Field(48, ge=1, description="The most nodes that one text opens on one level.")
    candidates: int = Field(64, ge=1, description="The most descriptors that are scored for one text.")
    reranked: int = Field(24, ge=1, description="The top candidates that the reranker scores again.")
    heads: tuple[str, ...] = Field((), description="Set by training, from the fields that its articles have.")
    metadata: bool = Field(True, description="Read the journal, the year and the keywords where they are given.")
    context_rules: bool = Field(True, description="Expand acronyms, skip negated words, parse ages, apply rules.")

    @model_validator(mode="after")
    def _attention_fits_step(self) -> Self:
        if self.attention == "node" and self.cell != "gru":
            raise ValueError("attention=node needs cell=gru")
        return self
