"""Samples token sequences from a decoder."""

import torch
from torch import Tensor

from medleaf.captions.networks import Decoder
from medleaf.captions.vocabulary import BOUNDARY, PAD

_ROWS_PER_BATCH = 512
_MIN_TEMPERATURE = 1e-4


class Sampler:
    """Unrolls the decoder's LSTM so that each step computes only the recurrent product.

    Each word's input projection is precomputed, and the condition's is computed once. All randomness
    comes from the generator that is passed in, so calls in other threads cannot change a result.
    """

    @torch.no_grad()
    def __init__(self, decoder: Decoder, max_tokens: int) -> None:
        self._decoder = decoder
        self._max_tokens = max_tokens
        lstm = dict(decoder.lstm.named_parameters())
        width = decoder.embedding.embedding_dim
        from_word, from_condition = lstm["weight_ih_l0"][:, :width], lstm["weight_ih_l0"][:, width:]
        self._word_gates = decoder.embedding.weight @ from_word.T + lstm["bias_ih_l0"] + lstm["bias_hh_l0"]
        self._from_condition = from_condition.T.contiguous()
        self._from_state = lstm["weight_hh_l0"].T.contiguous()

    @torch.inference_mode()
    def sample(self, conditions: Tensor, temperature: float, rng: torch.Generator) -> list[list[int]]:
        """One sequence of ids for each row of conditions, without the token that ended it."""
        temperature = max(temperature, _MIN_TEMPERATURE)
        batches = (self._sample(part, temperature, rng) for part in conditions.split(_ROWS_PER_BATCH))
        return [[index for index in row if index > BOUNDARY] for batch in batches for row in batch.tolist()]

    def _sample(self, conditions: Tensor, temperature: float, rng: torch.Generator) -> Tensor:
        device, hidden = conditions.device, self._decoder.lstm.hidden_size
        uniforms = torch.rand(self._max_tokens, len(conditions), 1, generator=rng).to(device)
        drawn = torch.full((len(conditions), self._max_tokens), PAD, device=device)
        active = torch.arange(len(conditions), device=device)
        ids = torch.full_like(active, BOUNDARY)
        condition_gates = conditions @ self._from_condition
        state = cell = conditions.new_zeros(len(conditions), hidden)
        for step in range(self._max_tokens):
            gates = self._word_gates.index_select(0, ids).add_(condition_gates).addmm_(state, self._from_state)
            input_gate, forget_gate, candidate, output_gate = gates.chunk(4, dim=1)
            cell = (forget_gate.sigmoid() * cell).addcmul_(input_gate.sigmoid(), candidate.tanh())
            state = output_gate.sigmoid().mul_(cell.tanh())
            # Inverse transform sampling is far cheaper than torch.multinomial.
            cumulative = self._decoder.logits(state).div_(temperature).softmax(1).cumsum_(1)
            ids = torch.searchsorted(cumulative, uniforms[step, active] * cumulative[:, -1:]).squeeze(1)
            drawn[active, step] = ids
            unfinished = (ids > BOUNDARY).nonzero().squeeze(1)
            if len(unfinished) == 0:
                break
            if len(unfinished) < len(active):
                active, ids, state, cell, condition_gates = (
                    part.index_select(0, unfinished) for part in (active, ids, state, cell, condition_gates)
                )
        return drawn
