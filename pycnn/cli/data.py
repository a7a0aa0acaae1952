"""The command that says what a data set holds."""

from pathlib import Path
from typing import Any

import click
import numpy as np

from pycnn.cli import console, options
from pycnn.datasets import Dataset
from pycnn.datasets.dataset import files_csv
from pycnn.runs.outputs import name_of
from pycnn.runs.source import Source, anchored
from pycnn.runs.tuning import suited_augment
from pycnn.support import atomic_write
from pycnn.training.augmenting import Augmentation, augmented


@click.command()
@click.argument("data")
@click.option(
    "--csv", type=options.PATH, metavar="FILE", help="Write the list of files, for --labels."
)
@options.together(options.source, options.augment, options.out("runs/DATA-data"), options.as_json)
def data(
    csv: Path | None,
    augment: str | None,
    out: Path | None,
    force: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Say what DATA holds and what was skipped, and draw a sheet of samples."""
    from pycnn import plots

    source, say = Source(**flags), console.note if as_json else console.result
    name = Path(anchored(source.data)).name
    samples = (out or Path("runs", name_of(name, "data"))) / "samples.png"
    options.guard([csv, samples], force)
    loaded = source.load(console.progress)
    console.notes_on(loaded, most=50)
    if as_json:
        sizes = {name: len(part) for name, part in loaded._parts.items()}
        skipped = [{"file": file, "reason": reason} for file, reason in loaded.skipped.items()]
        named = {"columns": loaded.columns} if loaded.columns else {}
        about = {"classes": loaded.classes, **named, "shape": loaded.shape}
        console.result_json({**about, **sizes, "skipped": skipped})
    else:
        console.result(loaded.summary())
    if csv:
        with atomic_write(csv) as file:
            file.write(files_csv(loaded))
        say(f"list: {csv}")

    title = f"{name}: training examples{', augmented' if augment else ''}"
    sheet = plots.samples(_augmented(loaded, augment) if augment else loaded, title=title)
    say(f"samples: {plots.save(sheet, samples)}")


def _augmented(data: Dataset, mode: str) -> Dataset:
    change = Augmentation(suited_augment(data) if mode == "auto" else mode)
    rng, x, y = np.random.default_rng(0), data.train.images, data.train.labels
    for some in np.array_split(np.arange(len(x)), 1 + len(x) // 64):
        x[some], y[some] = augmented(change, x[some], y[some], rng, some, 0)  # in place, for memory
    return data
