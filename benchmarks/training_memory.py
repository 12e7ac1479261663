"""The peak memory of `medleaf train tagger` on a corpus many times as large as the training split.

The run is stopped some minutes into the network's first epoch, since later steps hold no more than those.
"""

import argparse
import gzip
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from string import ascii_lowercase

from benchmarks.comparison import Data


def write_copies(files: list[Path], copies: int, folder: Path) -> None:
    """Each copy has PMIDs of its own, and its own spelling of every long word, so that the vocabulary grows too."""
    for file in files:
        xml = gzip.decompress(file.read_bytes())
        for copy, letter in enumerate(ascii_lowercase[:copies], 10):
            renumbered = re.sub(rb"(<PMID[^>]*>)\d*?(\d{1,7}<)", rb"\g<1>%d\2" % copy, xml)
            respelt = re.sub(rb"(?<= )(?=[a-z]{13})", letter.encode(), renumbered)
            (folder / f"{letter}-{file.name}").write_bytes(gzip.compress(respelt, compresslevel=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=Data.__doc__)
    parser.add_argument("--copies", type=int, default=10, choices=range(1, len(ascii_lowercase) + 1), metavar="N")
    parser.add_argument("--minutes", type=float, default=3, help="to train on after the network is first saved")
    args = parser.parse_args()
    data = Data(args.data)

    with tempfile.TemporaryDirectory() as folder:
        home, corpus = Path(folder, "home"), Path(folder)
        write_copies(data.files("train"), args.copies, corpus)
        command = [
            sys.executable,
            "-m",
            "medleaf",
            "train",
            "tagger",
            corpus,
            *(f"--mesh={file}" for file in data.mesh_files),
        ]
        command += ["--valid", args.data / "pubmed" / "valid", "--set", "word_vector_epochs=1"]
        with subprocess.Popen(command, env=os.environ | {"MEDLEAF_HOME": str(home)}) as training:
            while training.poll() is None and not any(home.glob("training/*/network.pt")):
                time.sleep(1)
            try:
                if training.wait(args.minutes * 60):
                    sys.exit("The training failed")
            except subprocess.TimeoutExpired:
                training.terminate()
    kibibytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss  # As Linux counts.
    print(f"{args.copies} copies: peak resident memory {kibibytes * 1024 / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
