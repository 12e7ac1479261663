import pytest
import torch

from medleaf.errors import TrainingError
from medleaf.training.run_directory import open_run_directory


def new_parts():
    network = torch.nn.Linear(2, 1)
    return {"network": network, "optimizer": torch.optim.Adam(network.parameters())}


def test_a_stopped_run_resumes_with_its_stages_and_state(tmp_path):
    first, second = new_parts(), new_parts()
    first["network"](torch.ones(2)).backward()
    first["optimizer"].step()

    def stopped_run():
        with open_run_directory(tmp_path, {"seed": 0}) as run:
            assert run.restore("loop", first) == 0
            run.stage("whole", lambda folder: (folder / "file").write_text("first"))
            run.save("loop", 7, first)
            run.stage("broken", lambda folder: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        stopped_run()
    with open_run_directory(tmp_path, {"seed": 1}) as other:
        assert other.restore("loop", second) == 0
    with open_run_directory(tmp_path, {"seed": 0}) as run:
        for name, expected in (("whole", "first"), ("broken", "second")):
            stage = run.stage(name, lambda folder: (folder / "file").write_text("second"))
            assert (stage / "file").read_text() == expected
        assert run.restore("loop", second) == 7
    torch.testing.assert_close(second["network"].state_dict(), first["network"].state_dict())
    torch.testing.assert_close(second["optimizer"].state_dict()["state"], first["optimizer"].state_dict()["state"])
    assert not list((tmp_path / "training").iterdir())


def test_a_run_that_cannot_succeed_leaves_nothing(tmp_path):
    with pytest.raises(TrainingError, match="diverged"), open_run_directory(tmp_path, 0):
        raise TrainingError("diverged")
    assert not list((tmp_path / "training").iterdir())


def test_a_run_has_one_owner(tmp_path):
    with open_run_directory(tmp_path, 0) as run:
        with pytest.raises(TrainingError, match="already running"), open_run_directory(tmp_path, 0):
            pass
        with open_run_directory(tmp_path, 0, owner=False) as shared:
            assert shared == run
        assert run.folder.exists()
