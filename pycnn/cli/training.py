"""The commands that train one net."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import click

from pycnn.cli import console, options
from pycnn.models import pretrained
from pycnn.models.usercode import classes_in
from pycnn.runs import training
from pycnn.runs.recipe import USUAL_NET, Recipe
from pycnn.runs.record import folder_of, part_of, title_of
from pycnn.runs.run import Run
from pycnn.support import DivergedError, InputError
from pycnn.training.logbook import Step

live = click.option("--live", is_flag=True, help="Watch the curves and filters in a window.")


@click.command()
@click.argument("data")
@click.option("--trainer", default="adam", help=f"{options.TRAINER_HELP} Default: adam.")
@click.option("--net", help=f"{options.NET_HELP} Default: lenet; vgg for numbers and tags; unet.")
@click.option("--lr", "learning_rate", type=float, help="The peak learning rate.")
@click.option("--patience", type=int, help="Stop after so many epochs with no better val loss.")
@options.together(options.recipe, options.source)
@click.option("--seed", type=int, default=0, help="Default: 0.")
@options.together(options.threads, options.out("runs/DATA-TRAINER-N"), live)
@options.together(options.code, options.as_json)
def train(
    data: str, out: Path | None, live: bool, code: tuple[str, ...], as_json: bool, **flags: Any
) -> None:
    """Train a net, and write a run folder with its curves and its model.

    DATA is mnist, fashion-mnist, cifar10, a folder or archive of images, a .csv or an .npz.
    """
    flags["net"] = USUAL_NET if flags["net"] is None else flags["net"]
    files = options.code_files(code, flags["net"], flags["trainer"])
    place = out or training.NEXT_FREE
    call = partial(training.train, data, out=place, custom=classes_in(files), **flags)
    _Narrator(files, live, as_json).follow(call)


@click.command()
@click.argument("run", type=options.PATH)
@click.option("--data", metavar="PATH", help="Where the data is now, if it has moved.")
@options.together(options.threads, live, options.code, options.as_json)
def resume(run: Path, data: str | None, live: bool, code: tuple[str, ...], as_json: bool) -> None:
    """Finish a run that was stopped, exactly as if it never had been."""
    call = partial(training.resume, folder_of(run), data, classes_in(code))
    _Narrator(list(code), live, as_json).follow(call)


class _Narrator:
    """Prints what happens in a run."""

    def __init__(self, files: list[str], live: bool, as_json: bool) -> None:
        self.files, self.live, self.as_json = files, live, as_json
        self.say = console.note if as_json else console.result
        self.run: Run | None = None
        self.watchers: list[Callable[[Step], None]] = []

    def follow(self, call: Callable[..., Run]) -> None:
        try:
            run = call(progress=sys.stderr.isatty(), on_start=self.start, on_step=self.step)
        except KeyboardInterrupt:
            if self.run is None:
                raise
            self.conclude(self.run)
            words = [str(self.run.folder), *self.files]
            again = " --code ".join(f'"{word}"' if " " in word else word for word in words)
            console.note(f"Stopped. To finish: pycnn resume {again}")
            raise SystemExit(130) from None
        except DivergedError:
            if self.run:
                self.conclude(self.run)
            raise
        for text in run.notes:
            console.note(f"note: {text}")
        self.say("\n".join(["", *run._scores]))
        self.conclude(run)

    def start(self, run: Run) -> None:
        self.run = run
        if len(run.history) or run.record["status"] != "running":
            done = "had finished already" if run.record["status"] == "finished" else "goes on"
            console.note(f"{run.folder} {done}, after step {len(run.history):,}")
        if run.record.get("source") and pretrained.is_named(run.record["source"]):
            console.note(f"note: {pretrained.CREDIT}")
        console.notes_on(run.data)
        recipe = asdict(part_of(run.record, Recipe))
        last = {**recipe.pop("settings"), "seed": recipe.pop("seed")}
        usual = {"net": recipe["net"], "init": "lecun", "fast": True}
        words = {k: v for k, v in recipe.items() if v != usual.get(k) and (v or k in usual)} | last
        settings = ", ".join(f"{name} {value}" for name, value in words.items())
        self.say(
            f"{run.net.summary()}\n\n{training.describe_data(run.data)}\nsettings: {settings}\n"
        )
        if self.live:
            self.open_window(run)
        self.watchers.append(console.TrainingReport(run.record["epochs"]))

    def open_window(self, run: Run) -> None:
        from pycnn.plots.live import LiveView
        from pycnn.plots.window import open_window

        try:
            window = open_window(title_of(run.record), 8, 5)
            self.watchers.append(LiveView(window, run.net, run.record["epochs"]))
            window.show()
        except InputError as error:
            console.note(f"note: {error}; training goes on without one")

    def step(self, step: Step) -> None:
        for watch in self.watchers:
            watch(step)

    def conclude(self, run: Run) -> None:
        self.say(f"run: {run.folder}")
        if self.as_json:
            console.result_json(run.record)
