import shutil
import threading

import pytest

from medleaf.checkpoints.reloader import ModelReloader
from medleaf.errors import CheckpointError


def read_weights(checkpoint):
    with checkpoint.loading("tagger") as folder:
        return [(folder / "weights").read_text()]


@pytest.fixture
def reloader(registry, publish):
    registry.promote(publish("first"))
    return ModelReloader(registry, "tagger", read_weights)


def test_a_version_is_loaded_once_and_replaced_on_refresh(registry, publish, reloader):
    first = reloader.get()
    assert reloader.refresh() is first
    registry.promote(publish("second"))
    assert reloader.get() is first
    assert reloader.refresh() == reloader.get() == ["second"]


@pytest.mark.parametrize("damage", [lambda folder: (folder / "weights").write_text("cut"), shutil.rmtree])
def test_an_unsound_promotion_is_refused_once_and_the_old_model_stays(registry, publish, reloader, damage, caplog):
    reloader.get()
    registry.promote(bad := publish("second"))
    damage(bad.folder)
    assert reloader.refresh() == reloader.refresh() == ["first"]
    assert bad.version in reloader.refusal
    assert caplog.messages == [reloader.refusal]

    registry.promote(publish("third"))
    assert (reloader.refresh(), reloader.refusal) == (["third"], None)


def test_with_no_model_yet_an_unsound_one_is_an_error_and_the_starter_is_no_stand_in(registry, ship, reloader):
    ship("shipped")
    current = registry.open("tagger")
    (current.folder / "weights").unlink()
    with pytest.raises(CheckpointError, match=current.version):
        reloader.get()


def test_the_old_model_answers_while_the_new_one_loads(registry, publish):
    loading, seen = threading.Event(), threading.Event()

    def load_slowly(checkpoint):
        if (model := read_weights(checkpoint)) == ["second"]:
            loading.set()
            seen.wait(30)
        return model

    registry.promote(publish("first"))
    reloader = ModelReloader(registry, "tagger", load_slowly)
    reloader.get()
    registry.promote(publish("second"))
    refreshing = threading.Thread(target=reloader.refresh)
    refreshing.start()
    assert loading.wait(30)
    assert reloader.get() == ["first"]
    seen.set()
    refreshing.join()
    assert reloader.get() == ["second"]
