"""How each reader's time and memory grow with a file: `python -m benchmarks.reading PUBMED_XML`."""

import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from medleaf.files.reading import read_records
from tests.support.exports import WRITERS

SIZES = (2_000, 20_000)
# In a process of its own, so that the peak is the reader's. VmHWM is Linux's peak resident size, in kB.
MEASURE = """
import sys, time
from medleaf.files.reading import read_records
start = time.process_time()
count = sum(1 for _ in read_records(sys.argv[1]))
print(count, time.process_time() - start, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def main() -> None:
    articles = [record.article for record in read_records(sys.argv[1])]
    print("| Format | " + " | ".join(f"{size:,} records" for size in SIZES) + " |\n" + "| --- " * 3 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for suffix, write in WRITERS.items():
            cells = []
            for size in SIZES:
                # Numbered, as a workbook stores a repeated text only once.
                numbered = enumerate(islice(cycle(articles), size), 1)
                rows = [(str(n), f"{article.title} {n}", f"{article.abstract} {n}") for n, article in numbered]
                (path := Path(folder, f"a.{suffix}")).write_bytes(write(rows))
                count, seconds, peak = subprocess.check_output([sys.executable, "-c", MEASURE, path]).split()
                assert int(count) == size, (suffix, count)
                cells.append(f"{float(seconds):.2f} s, {int(peak) / 1024:.0f} MB")
            print(f"| {suffix} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
