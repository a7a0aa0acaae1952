"""The command that compares trainers, learning rates and nets."""

import contextlib
import tempfile
from pathlib import Path
from typing import Any

import click

from pycnn.cli import console, options
from pycnn.datasets import Dataset
from pycnn.models.usercode import classes_in
from pycnn.runs import comparison
from pycnn.runs.folder import create
from pycnn.runs.outputs import name_of, numbered, require_free
from pycnn.runs.recipe import USUAL_NET, Recipe
from pycnn.runs.recorded import with_splits
from pycnn.runs.source import DATA_OPTIONS, load_data
from pycnn.runs.tuning import TUNED
from pycnn.support import atomic_write, csv_bytes
from pycnn.training.ranking import Candidate, Comparison

RACE_LIMIT, RACE_EPOCHS = 8000, 4  # so that all trainers and three seeds take about a minute


@click.command()
@click.argument("data")
@click.option("--trainer", "trainers", multiple=True, help=f"{options.TRAINER_HELP} Repeatable.")
@click.option("--net", "nets", multiple=True, help=f"{options.NET_HELP} Repeatable.")
@click.option("--lr", "rates", type=float, multiple=True, help="A peak learning rate. Repeatable.")
@click.option("--seeds", type=int, default=3, help="Runs for each candidate. Default: 3.")
@options.together(options.recipe, options.source, options.threads)
@options.together(options.out("runs/DATA-compare-N"), options.code, options.as_json)
def compare(
    data: str, out: Path | None, force: bool, code: tuple[str, ...], as_json: bool, **flags: Any
) -> None:
    """Race trainers, learning rates or nets, from the same weights and on the same batches.

    With none named, all the trainers race. Unless --limit and --epochs say otherwise,
    a large data set is cut to 8,000 examples and 4 epochs.
    """
    if out:  # these are never listed as safe to replace: they are the results of many runs
        require_free([out / name for name in ("ranking.csv", "curves.png", "rates.png")], force)
    for_data = {name: flags.pop(name) for name in DATA_OPTIONS}
    for_data["limit"] = RACE_LIMIT if for_data["limit"] is None else for_data["limit"]
    custom = classes_in(options.code_files(code, *flags["nets"], *flags["trainers"]))
    trained = Recipe(source=flags["source"]).trained_net(custom)
    source, loaded = load_data(data, trained, console.progress, **for_data)
    loaded = with_splits(loaded, trained, flags["source"], console.progress)
    flags["source"] = trained
    console.notes_on(loaded)
    if flags["epochs"] is None and len(loaded.train) >= RACE_LIMIT:
        flags["epochs"] = RACE_EPOCHS
    flags["trainers"] = flags["trainers"] or (
        ["adam"] if flags["nets"] or flags["rates"] else [*TUNED]
    )
    flags["nets"], flags["rates"] = flags["nets"] or [USUAL_NET], flags["rates"] or [None]

    folder = out or create(numbered(name_of(source.data, "compare")), fill=lambda _: None)
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()  # a folder that takes no files should fail now
    try:
        race = comparison.compare(loaded, on_run=_on_run, custom=custom, **flags)
        _write_race(race, folder, Path(data).name, loaded)
    finally:
        with contextlib.suppress(OSError):
            folder.rmdir()  # only if it is still empty
    if flags["rates"] == [None]:
        console.note(
            "note: the default learning rates suit a full run of lenet on MNIST, and are not "
            "tuned rates for this one; to judge fairly, try several with --lr"
        )
    console.result_json(race.ranking()) if as_json else console.result(race.table())
    (console.note if as_json else console.result)(f"files: {folder}")


def _on_run(candidate: Candidate, done: int, total: int) -> None:
    console.note(f"run {done}/{total}: {candidate.name}, seed {len(candidate.histories) - 1}")


def _write_race(race: Comparison, folder: Path, name: str, data: Dataset) -> None:
    from pycnn import plots

    rows = race.ranking()
    with atomic_write(folder / "ranking.csv") as file:
        file.write(csv_bytes([rows[0], *(row.values() for row in rows)]))
    title = f"{name}, {len(data.train):,} examples: the mean and spread of {rows[0]['seeds']} seeds"
    plots.save(plots.race(race, title=title), folder / "curves.png")
    if len({(row["trainer"], row["net"]) for row in rows}) < len(rows):
        plots.save(plots.rates(race, title=title), folder / "rates.png")
