import json
from dataclasses import replace
from importlib.metadata import version

import pytest
import Stemmer
import torch

from medleaf.article import Article
from medleaf.errors import CheckpointError
from medleaf.tagger.tagger import Tagger
from medleaf.text import normalising
from medleaf.training.tagger.evaluation import evaluate
from medleaf.training.tagger.recipe import FINE_TUNING
from tests.support.corpus import make_articles
from tests.support.tagger import RELEASED, released_checkpoint, tiny_inputs, train_tiny


@pytest.mark.parametrize("name", ["format-1/default", "format-1/ntd-d", "format-2/default", "format-3/default"])
def test_a_released_tagger_gives_the_tags_that_it_gave(name):
    tagger = Tagger(released_checkpoint(name), torch.device("cpu"))
    ignored = {} if name.startswith("format-3") else {"year": 2024, "keywords": ("mice",)}
    for case in json.loads((RELEASED / f"{name}.json").read_bytes()):
        [tags] = tagger.tag([Article(title=case["title"], abstract=case["abstract"], **ignored)])
        scores = {tag.path[-1].tree_number or tag.name: tag.score for tag in tags}
        assert scores == pytest.approx(case["scores"], abs=0.0015)


@pytest.mark.parametrize("name", ["format-1/default", "format-2/default"])
def test_training_from_a_released_tagger_keeps_its_descriptors_and_adds_the_other_heads(tmp_path, name):
    inputs = replace(tiny_inputs(tmp_path, count=60), base=released_checkpoint(name))
    tagger = Tagger(train_tiny(tmp_path, inputs, **FINE_TUNING), torch.device("cpu"))
    assert evaluate(tagger, make_articles(100, seed=7))["micro"]["f1"] > 0.9
    assert tagger.model.network.config.heads == ("qualifiers", "publication_types")  # Too few articles have a concept.


def test_a_stemmer_that_stems_differently_is_refused_by_name(tiny_checkpoint, monkeypatch):
    monkeypatch.setattr(normalising, "_stemmer", Stemmer.Stemmer("porter"))
    with pytest.raises(CheckpointError, match=f"pystemmer=={version('pystemmer')}"):
        Tagger(tiny_checkpoint, torch.device("cpu"))
