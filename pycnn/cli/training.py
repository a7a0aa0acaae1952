"""The commands that train: one net, a run that was stopped, or several candidates."""

import sys
from dataclasses import asdict
from pathlib import Path
from time import perf_counter
from typing import Any

from click import argument, command, get_current_context, option
from click.core import ParameterSource

from pycnn import presets
from pycnn.cli import console, options
from pycnn.loops.callbacks import Step
from pycnn.loops.history import History, format_value
from pycnn.loops.preparing import validation_indices
from pycnn.models import usercode
from pycnn.runs import comparison, outputs
from pycnn.runs.advice import describe_data
from pycnn.runs.data import DATA_OPTIONS, load_data
from pycnn.runs.ranking import Row, compare_runs
from pycnn.runs.recipe import Recipe
from pycnn.runs.record import folder_of, read_record, title_of
from pycnn.runs.reloading import with_splits
from pycnn.runs.run import Run
from pycnn.runs.starting import new_run, resumed_run
from pycnn.support import InputError, format_table
from pycnn.tasks import format_interval, format_metric
from pycnn.trainers import BY_NAME, Trainer

TRAINER_HELP = f"{', '.join(BY_NAME)}, or FILE.py:NAME."
NET_HELP = f'{", ".join(presets.NAMES)}, a list such as "Conv(8, 5), ReLU()", or FILE.py:NAME.'
NET_DEFAULT = (
    "Default: photos start from ResNet-18. Images of up to 64 pixels get lenet; "
    "vgg for numbers and tags; unet for masks."
)
COMPARE_FILES = ("ranking.csv", "curves.png", "rates.png")
COMPARE_LIMIT = 8000  # examples and epochs, so that all trainers with three seeds take a minute
COMPARE_EPOCHS = 4

watching = options.together(
    option("--live", is_flag=True, help="Watch the curves and the filters in a window."),
    options.threads,
    options.as_json,
)


@command()
@option("--trainer", default="adam", help=f"{TRAINER_HELP} Default: adam.")
@option("--net", help=f"{NET_HELP} {NET_DEFAULT}")
@option("--lr", "learning_rate", type=float, help="The peak learning rate.")
@option("--patience", type=int, help="Stop after so many epochs with no lower validation loss.")
@option("--folds", type=int, metavar="K", help="Also cross-validate, with K folds.")
@option("--seed", type=int, default=0, help="Default: 0.")
@options.together(options.recipe, options.data, options.out("runs/DATA-TRAINER-N"))
@options.together(options.code, watching)
def train(data: str, code: tuple[str, ...], live: bool, as_json: bool, **flags: Any) -> None:
    """Train a net, and write a run folder with its curves and its model.

    DATA is mnist, fashion-mnist, cifar10, a folder or an archive of images, a .csv or an .npz.
    """
    files = _code_files(code, flags["net"] or "", flags["trainer"])
    custom = usercode.classes_in(files)
    with new_run(data, sys.stderr.isatty(), custom=custom, needs_folder=True, **flags) as run:
        _describe_and_train(run, files, live, as_json)


@command()
@option("--data", metavar="PATH", help="Where the data is now, if it has moved.")
@options.together(options.run, watching)
def resume(run: Path, data: str | None, code: tuple[str, ...], live: bool, as_json: bool) -> None:
    """Finish a run that was stopped. The result is the same as if it never had been."""
    custom = usercode.classes_in(code)
    with resumed_run(folder_of(run), sys.stderr.isatty(), data, custom) as resumed:
        state = "had finished already" if resumed.record["status"] == "finished" else "goes on"
        console.note(f"{resumed.folder} {state}, after step {len(resumed.history):,}")
        _describe_and_train(resumed, code, live, as_json)


def _code_files(code: tuple[str, ...], *choices: str) -> tuple[str, ...]:
    """The files of --code, and those that --net and --trainer name."""
    named = [usercode.file_of(choice) for choice in choices if usercode.is_reference(choice)]
    return tuple(dict.fromkeys([*code, *named]))


def _describe_and_train(run: Run, code: tuple[str, ...], live: bool, as_json: bool) -> None:
    """Say what the run will do, train it to the end, and print its score."""
    try:
        console.notes_on(run.data)
        console.result(f"{run.net.summary(frozen=False)}\n\n{describe_data(run.data)}")
        console.result(f"settings: {_settings_of(run)}\n")
        run.finish(TrainingReport(run, live), sys.stderr.isatty())
        console.notes(*run.notes)
        console.result("\n".join(["", *run.score_lines]))
    except KeyboardInterrupt:
        words = [f'"{word}"' if " " in word else word for word in (str(run.folder), *code)]
        console.note(f"Stopped. To finish: pycnn resume {' --code '.join(words)}")
        raise
    finally:
        console.result(f"run: {run.folder}")
        if as_json:
            console.result_json(run.record)


def _settings_of(run: Run) -> str:
    """The options that are in use, less those at their usual value; and the trainer's own."""
    given = asdict(run.recipe)
    own = {k: v for k, v in run.trainer.options().items() if k not in Trainer.__dataclass_fields__}
    last = own | given.pop("settings") | {"seed": given.pop("seed")}
    usual = {"init": "lecun", "fast": True}
    shown = {name: value for name, value in given.items() if (value or 0) != usual.get(name, 0)}
    return ", ".join(f"{name} {value}" for name, value in (shown | last).items())


class TrainingReport:
    """An `on_step` that prints a line for each epoch, and with --live updates a window."""

    def __init__(self, run: Run, live: bool) -> None:
        self.epochs = run.record["epochs"]
        self.examples = len(validation_indices(run.data)[0])  # in one epoch
        self.window = None
        if live:
            from pycnn.plots.windows import live_view, open_window

            try:
                figure = open_window(title_of(run.record), 8, 5)
                self.window = live_view(figure, run.net, self.epochs)
                figure.show()
            except InputError as error:
                console.notes(f"{error}; training goes on without one")
        self.marks: list[tuple[int, float]] = []  # the number and the time of each recent step

    def __call__(self, step: Step) -> None:
        if self.window:
            self.window(step)
        self.marks.append((step.number, perf_counter()))
        if step.ends_epoch:
            steps_per_epoch = step.total // self.epochs
            row = History(step.history.rows[-steps_per_epoch:]).epochs()[-1]
            cells = [f"epoch {row.pop('epoch'):{len(str(self.epochs))}}/{self.epochs}"]
            cells += [f"{name.replace('_', ' ')} {format_value(name, row[name])}" for name in row]
            first, began = self.marks[0]  # the end of the epoch before, or else the first step
            if first < step.number:
                examples = self.examples * (step.number - first) / steps_per_epoch
                cells.append(f"{examples / (perf_counter() - began):,.0f} images/s")
            del self.marks[:-1]
            console.note("  ".join(cells))


@command()
@option("--trainer", "trainers", multiple=True, help=f"{TRAINER_HELP} Repeatable.")
@option("--net", "nets", multiple=True, help=f"{NET_HELP} Repeatable.")
@option("--lr", "rates", type=float, multiple=True, help="A peak learning rate. Repeatable.")
@option("--seeds", type=int, default=3, help="Runs for each candidate. Default: 3.")
@options.together(options.recipe, options.data, options.out("runs/DATA-compare-N"))
@options.together(options.code, options.threads, options.as_json)
@argument("runs", nargs=-1, metavar="[RUN]...")
def compare(
    data: str,
    runs: tuple[str, ...],
    out: Path | None,
    force: bool,
    code: tuple[str, ...],
    as_json: bool,
    **flags: Any,
) -> None:
    """Compare trainers, learning rates or nets, from the same weights and on the same batches.

    If none is named, all the trainers are compared. A large data set is limited to 8,000 examples
    and 4 epochs, unless --limit and --epochs say otherwise.

    Given two or more run folders in place of DATA, it compares their test scores.
    """
    from pycnn import plots

    if runs or read_record(data):
        for flag in compare.params:
            source = get_current_context().get_parameter_source(str(flag.name))
            if flag.name in flags and source is ParameterSource.COMMANDLINE:
                raise InputError(f"{flag.opts[0]} is for training, and these runs have finished")
        return _compare_finished([data, *runs], out, force, code)
    outputs.require_free_in(out, COMPARE_FILES, force)
    custom = usercode.classes_in(_code_files(code, *flags["nets"], *flags["trainers"]))
    if flags["limit"] is None:
        flags["limit"] = COMPARE_LIMIT
    for_data = {name: flags.pop(name) for name in DATA_OPTIONS}
    trained = Recipe(source=flags["source"]).trained_net(custom)
    data_options, loaded = load_data(data, trained, console.progress, **for_data)
    loaded = with_splits(loaded, trained, flags["source"], console.progress)
    console.notes_on(loaded)
    flags["source"] = trained
    if flags["epochs"] is None and len(loaded.train) >= COMPARE_LIMIT:
        flags["epochs"] = COMPARE_EPOCHS
    if not flags["trainers"] and (flags["nets"] or flags["rates"]):
        flags["trainers"] = ["adam"]
    given = {name: value for name, value in flags.items() if value != ()}

    name = outputs.folder_name(data_options.data, "compare")
    with outputs.claim(out, name, COMPARE_FILES, force) as folder:
        result = comparison.compare(loaded, on_run=_print_run, custom=custom, **given)
        rows = result.ranking()
        _write_ranking(folder, rows)
        title = f"{Path(data).name}, {len(loaded.train):,} examples, {flags['seeds']} seeds"
        plots.save(plots.race(result, title=f"{title}: mean and range"), folder / "curves.png")
        if len(flags["rates"]) > 1:
            figure = plots.rates(result, title=f"{title}: mean and standard deviation")
            plots.save(figure, folder / "rates.png")
    if not flags["rates"]:
        console.notes(
            "the default learning rates suit a full run of lenet on MNIST, and are not "
            "tuned rates for this one; to judge fairly, try several with --lr"
        )
    console.result(result.table(), or_json=rows)
    console.result(f"files: {folder}")


def _compare_finished(
    runs: list[str], out: Path | None, force: bool, code: tuple[str, ...]
) -> None:
    from pycnn import plots

    rows = compare_runs(runs, usercode.classes_in(code))
    with outputs.claim(out, "compare", ["ranking.csv", "scores.png"], force) as folder:
        _write_ranking(folder, rows)
        plots.save(plots.intervals(rows), folder / "scores.png")
    table = [
        ["rank", "run", f"test {rows[0]['metric']}", "95% interval", "epochs", "seconds", "tie"]
    ]
    for row in rows:
        rank, name, metric, score, ends, epochs, seconds, tie = row.values()
        scores = [format_metric(metric, score, ends), format_interval(metric, ends)]
        table.append([str(rank), name, *scores, str(epochs), f"{seconds:.0f}", tie or ""])
    console.result(format_table(table, left=2), or_json=rows)
    console.result(f"files: {folder}")


def _write_ranking(folder: Path, rows: list[Row]) -> None:
    """ranking.csv, in which an interval takes the two columns low and high."""
    table = []
    for row in map(dict, rows):
        low, high = row.pop("interval") or (None, None)
        table.append(row | {"low": low, "high": high})
    console.write_table(folder / "ranking.csv", table)


def _print_run(candidate: comparison.Candidate, done: int, total: int) -> None:
    console.note(f"run {done}/{total}: {candidate.name}, seed {len(candidate.histories) - 1}")
