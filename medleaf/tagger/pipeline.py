"""Takes articles through every stage once: clean, tokenise, annotate, featurise, run the network, apply thresholds."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

import torch
from torch import Tensor

from medleaf.article import Article
from medleaf.runtime.arrays import Array, expand_ranges
from medleaf.runtime.threads import map_batches, parallel_batches
from medleaf.tagger.batching import MOST_COST, even_batches
from medleaf.tagger.evidence import Explainer
from medleaf.tagger.features.annotation import LABEL_BITS, Annotated
from medleaf.tagger.features.featuriser import Batch
from medleaf.tagger.model import Calibration, Model
from medleaf.tagger.nn.heads import DESCRIPTORS, Output
from medleaf.text.language import is_english
from medleaf.text.layout import fields_to_read
from medleaf.text.tokens import METADATA, Texts, tokenize_all

NO_TEXT = "it has no words to index"
NOT_ENGLISH = "its text does not read as English"
NO_SUBJECT = "its words suggest no heading"
# Unless some heading with a lexical feature is this likely, the rest are guesses from base rates.
# A model that was trained without mentions is not held to this.
_LEAST_GROUNDED_SCORE = 0.1
_RULED_IN_SCORE = 0.5
# One batch at a time holds a GPU's memory, while the other threads featurise theirs.
_GPU = threading.Lock()


@dataclass(frozen=True)
class Scores:
    """One article's scores. The arrays have a row for each candidate descriptor, in no order."""

    descriptor: Array
    score: Array
    node: Array
    labels: dict[str, dict[int, float]]
    """For each other output, the labels that pass its threshold, with their scores."""
    explainer: Explainer | None


def score_articles(
    model: Model, articles: Sequence[Article], explain: Sequence[bool]
) -> Iterator[tuple[int, Scores | str]]:
    """Each article's number, longest first, with its scores or the reason that it has none."""
    device = model.network.decoder.symbol.device

    # Not recursive: a closure that calls itself is a cycle, which would keep a replaced model alive.
    def score(batch: list[int]) -> list[tuple[int, Scores | str]]:
        tokens = dict(zip(batch, _tokenise(model, [articles[n] for n in batch]), strict=True))
        # A text's metadata comes last, so its first token tells whether it has any other.
        waiting = [[n for n in batch if len(tokens[n]) and not tokens[n]["flags"][0] & METADATA]]
        done: dict[int, Scores | str] = dict.fromkeys(batch, NO_TEXT)
        while waiting and (numbers := waiting.pop()):
            texts, years = Texts.join([tokens[n] for n in numbers]), [articles[n].year for n in numbers]
            try:
                scored = _score_batch(model, texts, years, [explain[n] for n in numbers], device)
                done.update(zip(numbers, scored, strict=True))
            except torch.OutOfMemoryError:
                if len(numbers) == 1:
                    raise
                waiting += numbers[1::2], numbers[::2]
        return list(done.items())

    lengths = [len(article.title) + len(article.abstract) for article in articles]
    threads = parallel_batches()
    most_cost = MOST_COST[device.type] // (min(threads, 2) if device.type == "cpu" else 1)  # Each thread holds a batch.
    for scored in map_batches(score, even_batches(lengths, most_cost, threads)):
        yield from scored


def _tokenise(model: Model, articles: list[Article]) -> list[Array]:
    rank, fields = model.featuriser.annotator.vocabulary.rank, 4 if model.network.config.metadata else 2
    return tokenize_all(fields_to_read(article, rank)[:fields] for article in articles).split()


@torch.inference_mode()
def _score_batch(
    model: Model, texts: Texts, years: list[int | None], explain: list[bool], device: torch.device
) -> list[Scores | str]:
    annotated = model.featuriser.annotator.annotate(texts)
    batch = model.featuriser.featurise(annotated, years)
    english = _is_english(model, annotated)
    with _GPU if device.type == "cuda" else nullcontext():
        scored = _run_network(model, batch.to(device), annotated, explain)
    return [one if english[text] else NOT_ENGLISH for text, one in enumerate(scored)]


def _is_english(model: Model, annotated: Annotated) -> Array:
    texts, terms = annotated.texts, annotated.mentions.select(annotated.mentions.literal)
    known = annotated.known.copy()
    # Concepts' symbols are so many that random letters spell some.
    terms = terms.select((terms.label < len(model.featuriser.mesh)) | (texts.tokens["length"][terms.start] > 4))
    known[expand_ranges(terms.start, terms.stop - terms.start)[0]] = True
    return is_english(texts, known, terms.start)


def _run_network(model: Model, batch: Batch, annotated: Annotated, explain: list[bool]) -> list[Scores | str]:
    decoded = model.network(batch)
    candidates, thresholds = decoded.candidates, model.calibration.thresholds
    scores = _probabilities(decoded.outputs, batch, model.calibration)
    labels = {
        name: _passing(decoded.outputs[name], scores[name], threshold, len(batch))
        for name, threshold in thresholds.items()
        if name != DESCRIPTORS and name in scores
    }
    score = scores[DESCRIPTORS].view_as(candidates.real)
    suggested = (batch.lexical_rows.gather(1, candidates.descriptor) > 0) | (not model.featuriser.annotator.term_count)
    grounded = ((score * suggested).amax(dim=1) >= _LEAST_GROUNDED_SCORE).tolist()
    descriptors, values, nodes = (tensor.cpu().numpy() for tensor in (candidates.descriptor, score, candidates.node))

    scored: list[Scores | str] = []
    for text, count in enumerate(candidates.real.sum(dim=1).tolist()):
        real, explainer = (text, slice(count)), None
        if explain[text]:
            states = decoded.encoded.states[text, : annotated.texts.lengths[text]]
            attention = (decoded.query[real] @ states.T * states.shape[1] ** -0.5).softmax(dim=1)
            explainer = Explainer(annotated, text, descriptors[real], attention.cpu().numpy())
        own = {name: by_text[text] for name, by_text in labels.items()}
        scored.append(
            Scores(descriptors[real], values[real], nodes[real], own, explainer) if grounded[text] else NO_SUBJECT
        )
    return scored


def _probabilities(outputs: dict[str, Output], batch: Batch, calibration: Calibration) -> dict[str, Tensor]:
    """Each output's scores, flattened. A conditional decision scores 0 unless its condition passes its threshold."""
    scores: dict[str, Tensor] = {}
    for name, output in outputs.items():
        score = (
            _descriptor_scores(output, batch, calibration) if name == DESCRIPTORS else output.logit.sigmoid()
        ) * output.real
        if output.given:
            condition, cell = output.given
            least = calibration.thresholds.get(condition, 1) - 0.0005  # Scores are shown with three decimals.
            given = scores[condition].take(cell)
            score *= given if output.joint else given >= least
        scores[name] = score.flatten()
    return scores


def _descriptor_scores(output: Output, batch: Batch, calibration: Calibration) -> Tensor:
    score, keys = (
        (output.logit * calibration.scale + calibration.shift).sigmoid(),
        output.owner << LABEL_BITS | output.label,
    )
    return torch.maximum(score * ~torch.isin(keys, batch.ruled_out), torch.isin(keys, batch.ruled_in) * _RULED_IN_SCORE)


def _passing(output: Output, scores: Tensor, threshold: float, text_count: int) -> list[dict[int, float]]:
    cells = (scores >= max(threshold, 1e-9)).nonzero().squeeze(1)
    found: list[dict[int, float]] = [{} for _ in range(text_count)]
    columns = (tensor.take(cells).tolist() for tensor in (output.owner, output.label, scores))
    for text, label, score in zip(*columns, strict=True):
        found[text][label] = score
    return found
