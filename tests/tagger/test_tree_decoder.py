import copy

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.overrides import TorchFunctionMode

from medleaf.tagger.model import Model
from medleaf.text.tokens import tokenize
from tests.support.corpus import make_articles
from tests.support.node_by_node import decode_recursively
from tests.support.tagger import featurised, released_checkpoint


def decode(model, texts, beam, by_level=False):
    """`by_level` takes the path of a GPU."""
    decoder = copy.copy(model.network.decoder)
    decoder.config = decoder.config.model_copy(update={"beam": beam})
    batch = featurised(model, texts)
    encoded = model.network.encode(batch)
    opened = decoder.by_level(*decoder.start(encoded), batch) if by_level else decoder(encoded, batch)
    mine = [opened.owner == number for number in range(len(texts))]
    return [dict(zip(opened.node[rows].tolist(), opened.probability[rows].tolist(), strict=True)) for rows in mine]


@pytest.fixture
def texts():
    return [tokenize("Asthma"), *(tokenize(one.title, one.abstract) for one in make_articles(5))]


@pytest.fixture(scope="module")
def starter(starter_tagger):
    return starter_tagger.model


@pytest.mark.parametrize("by_level", [False, True])
@pytest.mark.parametrize("which", ["tiny", "gru", "starter"])
@torch.no_grad()
def test_the_decode_equals_the_recursive_one(which, by_level, tiny_tagger, starter, texts):
    model = {"tiny": tiny_tagger.model, "gru": Model.load(released_checkpoint("format-1/default")), "starter": starter}[
        which
    ]
    for tokens, opened in zip(texts, decode(model, texts, 10**6, by_level), strict=True):
        assert max(model.featuriser.tree.depth[node] for node in opened) >= 3
        batch = featurised(model, [tokens])
        assert opened == pytest.approx(decode_recursively(model, model.network.encode(batch), batch), abs=1e-4)


@torch.no_grad()
def test_the_beam_bounds_each_level_of_each_text(tiny_tagger, texts):
    model = tiny_tagger.model
    for narrow, wide in zip(decode(model, texts, 2), decode(model, texts, 10**6), strict=True):
        depths = model.featuriser.tree.depth[list(narrow)].tolist()
        assert max(map(depths.count, depths)) <= 2
        assert narrow.keys() <= wide.keys()
    assert len(narrow) < len(wide)


@pytest.mark.parametrize("by_level", [False, True])
@pytest.mark.parametrize("beam", [12, 24, 48])
@torch.no_grad()
def test_nodes_open_in_the_same_order_alone_as_in_a_batch(beam, by_level, starter, texts):
    """The order breaks ties at the edge of the beam, and lexical features tie often."""
    for tokens, opened in zip(texts, decode(starter, texts, beam, by_level), strict=True):
        assert list(opened) == list(decode(starter, [tokens], beam, by_level)[0])


@settings(max_examples=25)
@given(st.integers(0, 1000), st.integers(1, 4), st.integers(1, 60))
def test_the_compiled_decoder_equals_that_of_tensors_at_any_beam(starter, seed, count, beam):
    assert starter.network.config.cell == "gates"
    texts = [tokenize(one.title, one.abstract) for one in make_articles(count, seed=seed)]
    with torch.no_grad():
        compiled, by_level = (decode(starter, texts, beam, by_level) for by_level in (False, True))
    for ours, theirs in zip(compiled, by_level, strict=True):
        assert ours == pytest.approx(theirs, abs=1e-4)


@torch.no_grad()
def test_a_gpu_would_be_waited_for_once_a_level(starter, texts):
    waits = []

    class Watch(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            name, kwargs = function.__name__, kwargs or {}
            if name in {"tolist", "item", "__int__", "__bool__", "nonzero", "masked_select"} or (
                name == "repeat_interleave" and "output_size" not in kwargs
            ):
                waits.append(name)
            return function(*args, **kwargs)

    batch = featurised(starter, texts)
    roots, memory = starter.network.decoder.start(starter.network.encode(batch))
    with Watch():
        opened = starter.network.decoder.by_level(roots, memory, batch)
    tree, nodes = starter.featuriser.tree, opened.node.numpy()
    levels = tree.depth[nodes[tree.child_count[nodes] > 0]].max() + 1
    assert waits == ["tolist"] * levels + ["nonzero"]
