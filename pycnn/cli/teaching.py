"""The commands that explain: curves, the inside of a net, and demos."""

import contextlib
import importlib
from pathlib import Path
from typing import Any

import click
import numpy as np

from pycnn import demos
from pycnn.cli import console, options
from pycnn.datasets.reading import LoadOptions
from pycnn.inference.evaluation import evaluate
from pycnn.inference.prediction import predict
from pycnn.models import modelfile
from pycnn.models.usercode import classes_in
from pycnn.net import Net
from pycnn.runs.record import folder_of, read_history, read_record, title_of
from pycnn.runs.recorded import data_for
from pycnn.support import Array, InputError, format_table, require_one_of
from pycnn.tasks import TASKS


@click.command()
@click.argument("runs", nargs=-1, required=True, type=options.PATH)
@click.option(
    "--out",
    "-o",
    type=options.PATH,
    help="A .png, .svg or .pdf file, or a folder. Default: RUN/loss.png; for several, curves.png.",
)
@options.force
def plot(runs: tuple[Path, ...], out: Path | None, force: bool) -> None:
    """Draw the loss curves of one run, or of several together."""
    from pycnn import plots

    folders = list(dict.fromkeys(map(folder_of, runs)))
    histories = {str(folder): read_history(folder) for folder in folders}
    record = read_record(folders[0]) if len(folders) == 1 else None
    if out is None:
        out = folders[0] / "loss.png" if record else Path("curves.png")
    elif out.is_dir() or not out.suffix[1:].isalpha():
        out /= "loss.png"
    title = title_of(record) if record else "Training and validation"
    options.guard([out], force, folders[0] if record else None, own="loss.png")
    console.result(str(plots.save(plots.loss_curves(histories, title=title), out)))


@click.command()
@click.argument("run", type=options.PATH)
@click.option("--image", type=options.PATH, help="An image or a folder, in place of test examples.")
@click.option("--data", help="The data to score. Default: what the run was trained on.")
@options.together(options.said, options.out("RUN/show"), options.threads, options.code)
def show(
    run: Path,
    image: Path | None,
    data: str | None,
    out: Path | None,
    force: bool,
    code: tuple[str, ...],
    **said: Any,
) -> None:
    """Draw a net's answers beside the truth, its filters, activations, saliency and vitals."""
    from pycnn import plots
    from pycnn.plots.results import RESULTS

    net, record = modelfile.load(run, custom=classes_in(code)), read_record(run)
    folder = out or (folder_of(run) / "show" if record else Path("runs", f"{run.stem}-show"))
    names = [*TASKS[net.task].figures, "filters", "activations", "saliency", "grad_cam", "vitals"]
    options.guard([folder / f"{name}.png" for name in names], force, folder_of(run), own="show")
    picture = _pictures(net, image) if image else None
    figures = {"filters": plots.filters(net)}
    try:
        scored = evaluate(net, data_for(net, run, data, console.progress, LoadOptions(**said)))
        figures |= {name: RESULTS[name](scored) for name in TASKS[scored.task].figures}
        picture = scored.examples() if picture is None else picture
    except InputError as error:
        if data:
            raise
        console.note(f"note: the images that need data are left out (see --data): {error}")
    if picture is not None:
        figures["activations"] = plots.activations(net, picture)
    if picture is not None and not TASKS[net.task].is_per_pixel:
        figures["saliency"] = plots.saliency(net, picture)
        with contextlib.suppress(InputError):  # a net of dense layers has no regions
            if not net.columns:  # and there is no evidence "for" a number
                figures["grad_cam"] = plots.grad_cam(net, picture)
    if record:
        figures["vitals"] = plots.vitals(read_history(run))
    for name, figure in figures.items():
        console.result(str(plots.save(figure, folder / f"{name}.png")))


def _pictures(net: Net, path: Path) -> Array:
    found = predict(net, path)
    if not (pictures := [item.picture for item in found if item.picture is not None]):
        raise InputError(f"{found[0].file} is {found[0].problem}")
    return np.array(pictures)


@click.command()
@click.argument("name", required=False)
@options.together(options.out("runs/demos"), options.threads)
def demo(name: str | None, out: Path | None, force: bool) -> None:
    """Run a short demonstration; without a NAME, list them."""
    if name is None:
        return console.result(format_table(list(demos.DEMOS.items()), left=2))
    require_one_of("demo", name.lower(), demos.DEMOS)
    module = importlib.import_module(f"pycnn.demos.{name.lower()}")
    (folder := out or Path("runs", "demos")).mkdir(parents=True, exist_ok=True)
    console.note(f"The code is {module.__file__}")
    options.guard([folder / f"{name.lower()}.{kind}" for kind in ("png", "gif", "txt")], force)
    for path in module.main(folder):
        console.result(str(path))


@click.command()
@click.argument("run", type=options.PATH)
@options.code
def draw(run: Path, code: tuple[str, ...]) -> None:
    """Draw a digit with the mouse, and watch a trained net read it."""
    import matplotlib.pyplot as plt

    from pycnn.plots.sketchpad import Sketchpad
    from pycnn.plots.window import open_window

    net = modelfile.load(run, custom=classes_in(code))
    pad = Sketchpad(open_window("pycnn draw", 12, 7), net)
    plt.show()
    del pad  # until here, since matplotlib holds its callbacks only weakly
