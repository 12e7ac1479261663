import pytest

from medleaf.runtime.atomic import atomic


def test_a_folder_of_folders_appears_whole(tmp_path):
    with atomic(tmp_path / "model") as draft:
        (draft / "trees").mkdir(parents=True)
        (draft / "trees" / "0").write_text("tree")
        assert not (tmp_path / "model").exists()
    assert (tmp_path / "model" / "trees" / "0").read_text() == "tree"


def test_a_failure_leaves_the_earlier_file_and_nothing_else(tmp_path):
    def fail():
        with atomic(tmp_path / "out") as draft:
            draft.write_text("new")
            raise KeyError

    (tmp_path / "out").write_text("old")
    with pytest.raises(KeyError):
        fail()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
