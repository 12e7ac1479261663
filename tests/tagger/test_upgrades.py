import json
from dataclasses import replace

import pytest
import torch

from medleaf.tagger.tagger import Tagger
from medleaf.training.tagger.evaluation import evaluate
from medleaf.training.tagger.recipe import FINE_TUNING
from tests.support.corpus import make_articles
from tests.support.tagger import FORMAT_1, format_1_tagger, tiny_inputs, train_tiny


@pytest.mark.parametrize("name", ["default", "ntd-d"])
def test_a_tagger_of_format_1_gives_the_tags_that_it_gave(name):
    tagger = format_1_tagger(name)
    for case in json.loads((FORMAT_1 / f"{name}.json").read_bytes()):
        tags = tagger.tag_text(case["title"], case["abstract"])
        assert {tag.path[-1].tree_number or tag.name: tag.score for tag in tags} == pytest.approx(
            case["scores"], abs=0.0015
        )


def test_training_can_start_from_a_tagger_of_format_1(tmp_path):
    inputs = replace(tiny_inputs(tmp_path, count=60), base=format_1_tagger("default"))
    tagger = Tagger(train_tiny(tmp_path, inputs, **FINE_TUNING), torch.device("cpu"))
    assert evaluate(tagger, make_articles(100, seed=7))["micro"]["f1"] > 0.9
