"""The compiled network against torch's, which trains and runs on a GPU."""

import subprocess
import sys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from medleaf.article import Article
from medleaf.runtime.simd import LANES
from medleaf.tagger.compiled.network import CompiledNetwork, can_compile
from medleaf.tagger.inference import TorchNetwork
from medleaf.tagger.nn.config import NetworkConfig
from medleaf.tagger.nn.network import HEADS, Network
from medleaf.text.layout import fields_to_read
from medleaf.text.tokens import tokenize_all
from tests.support.corpus import make_records

ODD = [
    Article(title="Asthma"),
    Article(abstract="Mice were given zorbafen. " * 200),
    Article(title="qqq", journal="Asthma", keywords=("aspirin",), year=1975),
    Article(title="Imatinib and TP53 protein, human, in women aged 20 to 30 years"),
]
picks = st.lists(st.sampled_from([*ODD, *make_records(12)]), min_size=1, max_size=5)


def decisions(network, featuriser, articles):
    """Each decision's logit and its condition, and each candidate's node, by output, text and label."""
    annotated = featuriser.annotator.annotate(tokenize_all(map(fields_to_read, articles)))
    inferred = network(featuriser.features(annotated, [article.year for article in articles])[0])
    keys = {
        name: [(name, *cell) for cell in zip(output.owner.tolist(), output.label.tolist(), strict=True)]
        for name, output in inferred.outputs.items()
    }
    logits, links = {}, dict(zip(keys["descriptors"], zip(inferred.node, inferred.suggested, strict=True), strict=True))
    for name, output in inferred.outputs.items():
        logits |= zip(keys[name], output.logit.tolist(), strict=True)
        if output.given:
            links |= zip(keys[name], (keys[output.given[0]][cell] for cell in output.given[1]), strict=True)
    return logits, links


def assert_equal(compiled, network, featuriser, articles):
    plain = TorchNetwork(network, featuriser)
    (logits, links), (expected, expected_links) = (decisions(one, featuriser, articles) for one in (compiled, plain))
    assert logits == pytest.approx(expected, abs=0.02)
    assert links == expected_links


@settings(max_examples=15)
@given(picks)
def test_the_starter_gives_the_same_logits(starter_tagger, articles):
    model, compiled = starter_tagger.model, starter_tagger.pipeline.network
    assert isinstance(compiled, CompiledNetwork)
    assert_equal(compiled, model.network, model.featuriser, articles)


configs = st.builds(
    NetworkConfig,
    **dict.fromkeys(("width", "decoder_width", "scorer_width"), st.sampled_from([LANES, 3 * LANES, 64])),
    **dict.fromkeys(("pooling_window", "beam", "candidates", "reranked"), st.integers(1, 20)),
    heads=st.lists(st.sampled_from(list(HEADS)), unique=True).map(tuple),
)


@settings(max_examples=25)
@given(configs, picks)
def test_a_network_of_any_shape_with_random_weights_gives_the_same_logits(tiny_tagger, config, articles):
    featuriser = tiny_tagger.model.featuriser
    torch.manual_seed(config.beam)
    network = Network(config, featuriser.mesh, featuriser.tree, len(featuriser.annotator.vocabulary)).eval()
    with torch.no_grad():
        network.scorer.name_words.copy_(tiny_tagger.model.network.scorer.name_words)
        for parameter in network.parameters():
            parameter.add_(torch.randn_like(parameter) * 0.15)
    assert can_compile(config)
    assert_equal(CompiledNetwork(network, featuriser), network, featuriser, articles)


@pytest.mark.parametrize("change", [{"width": 40}, {"convolutions": 2}, {"cell": "gru"}, {"heads": ("new",)}])
def test_other_networks_are_left_to_torch(change):
    assert not can_compile(NetworkConfig(**change))


LATER_TEXTS = """
from numba.core import event
from medleaf import Article, Tagger
from tests.tagger.compiled.test_network import ODD, make_records
tagger = Tagger.load()
texts = [*ODD, Article(), Article(title="Non-smokers in New Mexico (NM), excluding dia- betes"), *make_records(40)]
with event.install_recorder("numba:compiler_lock") as compiling:
    for batch in [texts, *([one] for one in texts)]:
        tagger.predict_json(batch)
print(len(compiling.buffer))
"""


@pytest.mark.slow
def test_no_text_waits_for_the_compiler_once_the_tagger_has_loaded(tmp_path, monkeypatch):
    monkeypatch.setenv("MEDLEAF_HOME", str(tmp_path))
    assert subprocess.check_output([sys.executable, "-c", LATER_TEXTS], text=True) == "0\n"
