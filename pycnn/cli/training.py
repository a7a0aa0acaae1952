"""The commands that train."""

import contextlib
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from pycnn.cli import console, options
from pycnn.datasets import Dataset
from pycnn.experiments.progress import Step
from pycnn.experiments.validation import validation_split
from pycnn.models.usercode import classes_in
from pycnn.runs import comparison
from pycnn.runs.naming import fresh_folder, name_of
from pycnn.runs.recipe import TUNED, Recipe
from pycnn.runs.record import folder_of, part_of, title_of
from pycnn.runs.run import Run
from pycnn.runs.source import Source
from pycnn.support.errors import DivergedError, InputError
from pycnn.support.files import atomic_write
from pycnn.support.tables import csv_bytes

RACE_LIMIT, RACE_EPOCHS = 8000, 4  # so that seven trainers and three seeds take about a minute

live = click.option("--live", is_flag=True, help="Watch the curves and filters in a window.")


@click.command()
@click.argument("data")
@click.option("--trainer", default="adam", help=f"{options.TRAINER_HELP} Default: adam.")
@click.option("--net", default="lenet", help=f"{options.NET_HELP} Default: lenet.")
@click.option("--lr", "learning_rate", type=float, help="The peak learning rate.")
@options.together(options.recipe, options.source)
@click.option("--seed", type=int, default=0, help="Default: 0.")
@options.together(options.threads, options.out("runs/DATA-TRAINER-N"), live)
@options.together(options.code, options.as_json)
def train(
    data: str, out: Path | None, live: bool, code: tuple[str, ...], as_json: bool, **flags: Any
) -> None:
    """Train a net, and write a run folder with its curves and its model.

    DATA is mnist, fashion-mnist, cifar10, a folder of pictures or IDX files, a .csv or an .npz.
    """
    source = Source(data, flags.pop("size"), flags.pop("gray"), flags.pop("limit"))
    recipe = Recipe(**flags)
    recipe.trainer_class()  # a slip of the keyboard should not wait for the data
    files = options.code_files(code, flags["net"], flags["trainer"])
    run = Run.start(source, source.load(console.progress), recipe, out, classes_in(files))
    _finish(run, files, live, as_json)


@click.command()
@click.argument("run", type=options.PATH)
@click.option("--data", metavar="PATH", help="Where the data is now, if it has moved.")
@options.together(options.threads, live, options.code, options.as_json)
def resume(run: Path, data: str | None, live: bool, code: tuple[str, ...], as_json: bool) -> None:
    """Finish a run that was stopped, exactly as if it never had been."""
    found = Run.resume(folder_of(run), classes_in(code), data, console.progress)
    done = "had finished already" if found.record["status"] == "finished" else "goes on"
    console.note(f"{found.folder} {done}, after step {len(found.history):,}")
    _finish(found, list(code), live, as_json)


def _finish(run: Run, files: list[str], live: bool, as_json: bool) -> None:
    say = console.note if as_json else console.result
    try:
        console.notes_on(run.data)
        say(f"{run.trainer.net.summary()}\n\n{_settings(run)}\n")
        evaluation = run.train(_watchers(run, live))
    except KeyboardInterrupt:
        _conclude(run, as_json)
        again = [f'"{word}"' if " " in word else word for word in [str(run.folder), *files]]
        console.note(f"Stopped. To finish: pycnn resume {' --code '.join(again)}")
        raise SystemExit(130) from None
    except DivergedError:
        _conclude(run, as_json)
        raise
    for text in evaluation.notes:
        console.note(f"note: {text}")
    say(f"\ntest accuracy: {evaluation.accuracy:.2%} of {len(evaluation.labels):,} examples")
    _conclude(run, as_json)


def _settings(run: Run) -> str:
    training, validation = validation_split(run.data)
    recipe = asdict(part_of(run.record, Recipe))
    del recipe["net"]
    words = {**recipe.pop("settings"), "seed": recipe.pop("seed")}
    words = {name: value for name, value in recipe.items() if value} | words
    return (
        f"data: {len(training):,} to train, {len(validation):,} to validate and "
        f"{len(run.data.test):,} to test, in {len(run.data.classes or [])} classes\n"
        f"settings: {', '.join(f'{name} {value}' for name, value in words.items())}"
    )


def _watchers(run: Run, live: bool) -> Callable[[Step], None]:
    watchers: list[Callable[[Step], None]] = []
    if live:
        from pycnn.plots.live import LiveView
        from pycnn.plots.window import open_window

        try:
            window = open_window(title_of(run.record), 8, 5)
            watchers.append(LiveView(window, run.trainer.net, run.record["epochs"]))
            window.show()
        except InputError as error:
            console.note(f"note: {error}; training goes on without one")
    watchers.append(console.TrainingReport(run.record["epochs"]))

    def on_step(step: Step) -> None:
        for watch in watchers:
            watch(step)

    return on_step


def _conclude(run: Run, as_json: bool) -> None:
    from pycnn import plots

    plots.save(plots.loss_curves(run.history, title=title_of(run.record)), run.folder / "loss.png")
    (console.note if as_json else console.result)(f"run: {run.folder}")
    if as_json:
        console.result_json(run.record)


@click.command()
@click.argument("data")
@click.option("--trainer", "trainers", multiple=True, help=f"{options.TRAINER_HELP} Repeatable.")
@click.option("--net", "nets", multiple=True, help=f"{options.NET_HELP} Repeatable.")
@click.option("--lr", "rates", type=float, multiple=True, help="A peak rate. Repeatable.")
@click.option("--seeds", type=int, default=3, help="Runs for each entrant. Default: 3.")
@options.together(options.recipe, options.source, options.threads)
@options.together(options.out("runs/DATA-compare-N"), options.code, options.as_json)
def compare(
    data: str, out: Path | None, code: tuple[str, ...], as_json: bool, **flags: Any
) -> None:
    """Race trainers, rates or nets, from the same weights and on the same batches.

    With no entrants named, all seven trainers race. Unless --limit and --epochs say otherwise,
    a large data set is cut to 8,000 examples and 4 epochs.
    """
    limit = RACE_LIMIT if (limit := flags.pop("limit")) is None else limit
    source = Source(data, flags.pop("size"), flags.pop("gray"), limit)
    loaded = source.load(console.progress)
    console.notes_on(loaded)
    if flags["epochs"] is None and len(loaded.train) >= RACE_LIMIT:
        flags["epochs"] = RACE_EPOCHS
    flags["trainers"] = flags["trainers"] or (
        ["adam"] if flags["nets"] or flags["rates"] else [*TUNED]
    )
    flags["nets"], flags["rates"] = flags["nets"] or ["lenet"], flags["rates"] or [None]
    custom = classes_in(options.code_files(code, *flags["nets"], *flags["trainers"]))

    folder = fresh_folder(out, name_of(source.anchored().data, "compare"), "ranking.csv")
    try:
        race = comparison.compare(loaded, on_run=_on_run, custom=custom, **flags)
        _write_race(race, folder, Path(data).name, loaded)
    finally:
        with contextlib.suppress(OSError):
            folder.rmdir()  # only if it is still empty
    if flags["rates"] == [None]:
        console.note(
            "note: default rates are not tuned rates. They suit a full run of lenet on MNIST; "
            "to judge fairly here, try several with --lr"
        )
    console.result_json(race.ranking()) if as_json else console.result(race.table())
    (console.note if as_json else console.result)(f"files: {folder}")


def _on_run(entrant: comparison.Entrant, done: int, total: int) -> None:
    console.note(f"run {done}/{total}: {entrant.name}, seed {len(entrant.histories) - 1}")


def _write_race(race: comparison.Comparison, folder: Path, name: str, data: Dataset) -> None:
    from pycnn import plots

    rows = race.ranking()
    with atomic_write(folder / "ranking.csv") as file:
        file.write(csv_bytes([rows[0], *(row.values() for row in rows)]))
    title = f"{name}, {len(data.train):,} examples: the mean and spread of {rows[0]['seeds']} seeds"
    plots.save(plots.race(race, title=title), folder / "curves.png")
    if len({(row["trainer"], row["net"]) for row in rows}) < len(rows):
        plots.save(plots.rates(race, title=title), folder / "rates.png")
