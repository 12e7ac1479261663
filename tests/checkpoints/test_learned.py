import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from medleaf.checkpoints.checkpoint import Checkpoint
from medleaf.checkpoints.learned import LearnedArticles
from medleaf.checkpoints.registry import Registry
from medleaf.errors import CheckpointError
from medleaf.training.tagger.sources import indexed_articles
from tests.support.corpus import make_records, write_pubmed_xml
from tests.support.tagger import released_checkpoint, tiny_inputs, train_tiny


def known(checkpoint, articles):
    learned = LearnedArticles.load(checkpoint)
    return sum(int(one.id) in learned for one in articles)


def test_it_knows_its_keys_and_hardly_any_others(tmp_path):
    learned = LearnedArticles()
    for pmid in range(20_000):
        learned.add(pmid)
    learned.save(tmp_path)
    again = LearnedArticles.read(tmp_path)
    assert all(str(pmid) in again for pmid in range(20_000))
    assert not any(pmid in again for pmid in range(20_000, 40_000))


def test_training_records_its_articles_and_its_ancestors_but_not_those_that_validate(tiny_checkpoint, tmp_path):
    first, valid, second = make_records(400, seed=101), make_records(60, seed=102), make_records(50, seed=5)
    assert [known(tiny_checkpoint, some) for some in (first, valid, second)] == [400, 0, 0]
    inputs = replace(tiny_inputs(tmp_path), train=[write_pubmed_xml(tmp_path / "b.xml", second)], base=tiny_checkpoint)
    child = train_tiny(tmp_path, inputs, epochs=1)
    assert [known(child, some) for some in (first, valid, second)] == [400, 0, 50]


def test_an_older_version_has_no_record():
    assert known(released_checkpoint("format-3/default"), make_records(400, seed=101)) == 0


def test_a_damaged_record_is_refused(tiny_checkpoint, tmp_path):
    shutil.copytree(tiny_checkpoint.folder, tmp_path / "copy")
    LearnedArticles().save(tmp_path / "copy")
    with pytest.raises(CheckpointError, match="does not match"):
        LearnedArticles.load(Checkpoint.open(tmp_path / "copy"))


def test_the_starter_knows_its_training_records(tmp_path, data_dir):
    starter = Registry(tmp_path).open("tagger")
    train = list(indexed_articles([max((data_dir / "pubmed" / "train").iterdir())]))
    assert known(starter, train) == len(train)
    assert known(starter, indexed_articles((data_dir / "pubmed" / "other-topics").iterdir())) == 0


@pytest.mark.slow
def test_it_needs_no_torch():
    program = "import sys, medleaf.checkpoints.learned; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
