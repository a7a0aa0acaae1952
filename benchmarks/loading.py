"""The time and memory of loading a folder of images, and a tenth of them.

    python benchmarks/loading.py FOLDER [CHECKOUT]

CHECKOUT is a folder with an earlier version of pycnn, to compare with. Each load runs in a new
process, so that it has a peak memory of its own.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
LOAD = """
import sys, time
sys.path[:0] = sys.argv[2:]
import PIL.Image  # so that its import is not timed
from pycnn.datasets import load
from worker import megabytes
before, began = megabytes(), time.perf_counter()
data = load(sys.argv[1])
print(len(data.train) + len(data.test), time.perf_counter() - began, megabytes() - before)
"""


def time_loading(images, checkout):
    """How many images were loaded, the seconds, and the megabytes."""
    command = [sys.executable, "-c", LOAD, images, checkout, HERE]
    return [*map(float, subprocess.run(command, capture_output=True, check=True).stdout.split())]


def main(images, *earlier):
    checkouts = {"this": HERE.parent, **{path: path for path in earlier}}
    print("| Version | Images | Seconds | Megabytes |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as tenth:
        for file in sorted(path for path in Path(images).rglob("*") if path.is_file())[::10]:
            copy = tenth / file.relative_to(images)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
        for folder in (tenth, images):
            time_loading(folder, HERE.parent)  # so that no version waits for the disk
            for name, checkout in checkouts.items():
                count, seconds, megabytes = time_loading(folder, checkout)
                print(f"| {name} | {count:,.0f} | {seconds:.2f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
