"""Trains the ARAE in the paper's three steps: the autoencoder; the critic and the encoder; the generator."""

import copy
import math
from statistics import fmean

import torch
from torch import Tensor
from torch.nn import functional as F

from medleaf.captions.networks import Arae
from medleaf.captions.vocabulary import BOUNDARY, FULL_STOP, PAD, UNKNOWN
from medleaf.errors import TrainingError
from medleaf.training.captions.config import Config
from medleaf.training.captions.dataset import Examples, shuffled_batches
from medleaf.training.captions.epochs import run_epochs, set_learning_rate
from medleaf.training.run_directory import RunDirectory, Stateful

_GAN_EPOCHS = 5
_EMA_RATE = 0.01
"""The published generator is an exponential moving average of the trained one, which oscillates."""


def train_arae(examples: Examples, words: int, config: Config, run: RunDirectory, device: torch.device) -> Arae:
    torch.manual_seed(config.seed)
    trainer = _Trainer(examples, words, config, device)
    run_epochs(run, "autoencoder", config.epochs, config.seed, trainer.parts, trainer.joint_epoch)
    run_epochs(run, "generator", _GAN_EPOCHS, config.seed, trainer.parts, trainer.gan_epoch)
    trainer.arae.generator = trainer.average
    return trainer.arae.eval().requires_grad_(False)


class _Trainer:
    def __init__(self, examples: Examples, words: int, config: Config, device: torch.device) -> None:
        self.config, self.examples, self.device = config, examples, device
        self.labels = examples.labels.to(device)
        self.caption_labels = self.labels[: examples.captions]
        self.label_counts = self.caption_labels.bincount()
        self.indices_by_label = self.caption_labels.argsort(stable=True)
        self.label_starts = self.label_counts.cumsum(0) - self.label_counts

        self.arae = arae = Arae(words, len(self.label_counts), config.shape).to(device)
        arae.label_shares.copy_(self.label_counts / examples.captions)
        self.average = copy.deepcopy(arae.generator)
        # The critic needs batches of mixed length and balanced labels, which the autoencoder's are not. So each
        # example's latest code is kept, and the critic samples from these at no cost in encoding.
        self.codes = torch.nn.Embedding.from_pretrained(arae.encoder.encode_all(examples.rows))

        self.autoencoder = [*arae.encoder.parameters(), *arae.decoder.parameters(), *arae.label_head.parameters()]
        self.autoencoder_optimizer = torch.optim.Adam(self.autoencoder, fused=True)
        self.critic_optimizer = torch.optim.Adam(arae.critic.parameters(), betas=(0.5, 0.9), fused=True)
        self.generator_optimizer = torch.optim.Adam(arae.generator.parameters(), betas=(0.5, 0.9), fused=True)
        self.parts: dict[str, Stateful] = {
            "arae": arae,
            "average": self.average,
            "codes": self.codes,
            "autoencoder_optimizer": self.autoencoder_optimizer,
            "critic_optimizer": self.critic_optimizer,
            "generator_optimizer": self.generator_optimizer,
        }

    def joint_epoch(self, epoch: int) -> str:
        set_learning_rate(self.autoencoder_optimizer, self.config.learning_rate, epoch / self.config.epochs)
        self._set_adversary_rate(0)
        losses, distances = [], []
        for indices, ids in shuffled_batches(self.examples.rows, self.config.batch, self.device):
            losses.append(self._autoencoder_step(indices, ids))
            distances.append(self._adversarial_round())
        if not math.isfinite(sum(losses) + sum(distances)):
            raise TrainingError(f"training diverged in epoch {epoch + 1}, and nothing was published: try another seed")
        return f"reconstruction loss {fmean(losses):.3f}, Wasserstein distance {fmean(distances):.3f}"

    def gan_epoch(self, epoch: int) -> str:
        self._set_adversary_rate(epoch / _GAN_EPOCHS)
        self.codes.weight.copy_(self.arae.encoder.encode_all(self.examples.rows))
        distances = [self._adversarial_round() for _ in range(math.ceil(self.config.gan_rounds / _GAN_EPOCHS))]
        return f"Wasserstein distance {fmean(distances):.3f}"

    def _set_adversary_rate(self, progress: float) -> None:
        for optimizer in (self.critic_optimizer, self.generator_optimizer):
            set_learning_rate(optimizer, self.config.adversary_learning_rate, progress)

    def _autoencoder_step(self, indices: Tensor, ids: Tensor) -> float:
        """The first step, and the encoder's half of the second, which shares its forward pass."""
        arae, config, labels = self.arae, self.config, self.labels[indices]
        dropped = (torch.rand(ids.shape, device=self.device) < config.word_dropout) & (ids > FULL_STOP)
        codes = arae.encoder(ids.masked_fill(dropped, UNKNOWN).masked_fill(ids == BOUNDARY, PAD))
        self.codes.weight[indices] = codes.detach()
        noisy = codes + torch.randn_like(codes) * config.code_noise / math.sqrt(codes.size(1))
        logits = arae.decoder(ids, arae.condition(noisy, labels), config.dropout)
        # Summed and divided by a constant: a mean would give the words of short batches more weight.
        total = F.cross_entropy(logits.flatten(0, 1), ids.flatten(), ignore_index=PAD, reduction="sum")
        loss = total / (config.batch * config.shape.max_tokens / 2)
        # With no label loss the head is still trained, but sends no gradient to the encoder.
        label_logits = arae.label_head(noisy if config.label_loss else noisy.detach())
        label_losses = F.cross_entropy(label_logits, labels, reduction="none") * (indices < self.examples.labelled)
        loss = loss + (config.label_loss or 1.0) * label_losses.mean()
        is_caption = indices < self.examples.captions
        loss = loss + config.encoder_pull * (arae.critic(codes, labels) * is_caption).mean()
        self.autoencoder_optimizer.zero_grad()
        loss.backward(inputs=self.autoencoder)
        torch.nn.utils.clip_grad_norm_(self.autoencoder, 1.0)
        self.autoencoder_optimizer.step()
        return total.item() / int((ids != PAD).sum())

    def _adversarial_round(self) -> float:
        distance = fmean(self._critic_step() for _ in range(self.config.critic_steps))
        self._generator_step()
        return distance

    def _critic_step(self) -> float:
        critic, config, labels = self.arae.critic, self.config, self._balanced_labels()
        real = self._real_codes(labels)
        with torch.no_grad():
            negative = self.arae.sample_codes(labels)
        if (classes := len(self.label_counts)) > 1:
            wrong = round(config.wrong_labels * len(labels))
            others = (labels[:wrong] + torch.randint(1, classes, (wrong,), device=self.device)) % classes
            negative[:wrong] = self._real_codes(others)
        real_score, negative_score = critic(torch.cat([real, negative]), labels.repeat(2)).chunk(2)
        distance = real_score.mean() - negative_score.mean()
        loss = -distance
        if config.gradient_penalty:
            between = real.lerp(negative, torch.rand(len(real), 1, device=self.device)).requires_grad_()
            (gradient,) = torch.autograd.grad(critic(between, labels).sum(), between, create_graph=True)
            loss = loss + config.gradient_penalty * (gradient.norm(dim=1) - 1).relu().square().mean()
        self.critic_optimizer.zero_grad()
        loss.backward(inputs=list(critic.parameters()))
        self.critic_optimizer.step()
        if config.weight_clip:
            for weight in critic.parameters():
                weight.detach().clamp_(-config.weight_clip, config.weight_clip)
        return float(distance.detach())

    def _generator_step(self) -> None:
        labels, weights = self._balanced_labels(), list(self.arae.generator.parameters())
        self.generator_optimizer.zero_grad()
        (-self.arae.critic(self.arae.sample_codes(labels), labels).mean()).backward(inputs=weights)
        self.generator_optimizer.step()
        for averaged, weight in zip(self.average.parameters(), weights, strict=True):
            averaged.detach().lerp_(weight.detach(), _EMA_RATE)

    def _balanced_labels(self) -> Tensor:
        return torch.randint(len(self.label_counts), (self.config.adversary_batch,), device=self.device)

    def _real_codes(self, labels: Tensor) -> Tensor:
        """The code of a random caption for each label."""
        ranks = torch.randint(2**31, labels.shape, device=self.device) % self.label_counts[labels]
        codes: Tensor = self.codes(self.indices_by_label[self.label_starts[labels] + ranks])
        return codes
