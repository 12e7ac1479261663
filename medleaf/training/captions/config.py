"""Training settings, and the presets."""

from dataclasses import dataclass, field

from medleaf.captions.networks import Architecture


@dataclass(frozen=True, kw_only=True)
class Config:
    """The names are stored in manifests, from which `evaluate --compare` reads them."""

    shape: Architecture = field(default_factory=Architecture)
    conditional: bool = True
    seed: int = 0
    min_reports: int = 5
    """A word must occur in this many different reports to enter the vocabulary, which keeps rare names out of it."""

    epochs: int = 40
    batch: int = 32
    learning_rate: float = 4e-3
    dropout: float = 0.1
    word_dropout: float = 0.05
    code_noise: float = 0.3
    """The expected length of the noise that is added to a unit code before it is decoded."""
    label_loss: float = 0.2
    encoder_pull: float = 0.05
    """The weight of the encoder's adversarial loss: positive lowers the Wasserstein distance, negative raises it."""

    adversary_batch: int = 64
    adversary_learning_rate: float = 5e-4
    critic_steps: int = 2
    wrong_labels: float = 0.1
    """The share of the critic's negative examples that are real codes under a wrong label."""
    gradient_penalty: float = 10.0
    weight_clip: float | None = None
    gan_rounds: int = 3000
    """Rounds for the critic and the generator alone, with the encoder frozen."""

    sentence_epochs: int = 12


PRESETS = {
    "default": Config(),
    "paper": Config(
        shape=Architecture(max_tokens=30, decoder_sees_label=False),
        label_loss=0.0,
        encoder_pull=-0.05,
        wrong_labels=0.5,
        gradient_penalty=0.0,
        weight_clip=1.0,
    ),
}
