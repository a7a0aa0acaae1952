"""The commands that draw: a data set's samples, loss curves, the inside of a net, and demos."""

import importlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from click import argument, command, option

from pycnn.cli import console, options
from pycnn.datasets.augmentation import Augmentation, augment_batch
from pycnn.datasets.context import LoadOptions, Size
from pycnn.datasets.splitting import files_csv
from pycnn.demos import DEMOS
from pycnn.loops.evaluation import evaluate
from pycnn.loops.history import History
from pycnn.loops.prediction import output_names, predict
from pycnn.models import modelfile
from pycnn.models.usercode import classes_in
from pycnn.runs import report
from pycnn.runs.data import DataOptions, absolute
from pycnn.runs.defaults import SMALL_SIDE, named_augment, size_for_resnet18
from pycnn.runs.outputs import folder_name
from pycnn.runs.record import folder_of, read_history, read_record, title_of
from pycnn.runs.reloading import data_to_score
from pycnn.support import InputError, format_table, require_one_of, write_file
from pycnn.tasks import TASKS, Task


@command()
@options.file("--csv", "Write the list of files, which --labels takes back.")
@options.together(options.data, options.out("runs/DATA-data"), options.as_json)
def data(
    csv: Path | None,
    augment: str | None,
    out: Path | None,
    force: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Say what DATA holds and what was skipped, and draw some of its examples."""
    from pycnn import plots

    name = Path(absolute(flags["data"])).name
    samples = (out or Path("runs", folder_name(name, "data"))) / "samples.png"
    options.guard([csv, samples], force)

    def note_size(task: Task, own_size: Size, count: int) -> None:
        if max(own_size) > SMALL_SIDE and not (flags["size"] or flags["gray"]):
            height, width = size_for_resnet18(task, own_size, count)
            notes[:] = [f"'pycnn train' takes these photos at {height} x {width}, for ResNet-18"]

    notes: list[str] = []
    loaded = DataOptions(**flags).load(console.progress, size_rule=note_size)
    loaded.notes.extend(notes)
    console.notes_on(loaded, most=50)
    if as_json:
        columns = {"columns": loaded.columns} if loaded.columns else {}
        sizes = {name: len(split) for name, split in loaded._parts.items()}
        skipped = [{"file": file, "reason": reason} for file, reason in loaded.skipped.items()]
        about = {"classes": loaded.classes, **columns, "shape": loaded.shape}
        console.result_json({**about, **sizes, "skipped": skipped})
    else:
        console.result(loaded.summary())
    if csv:
        write_file(csv, files_csv(loaded))
        console.result(f"list: {csv}")
    title = f"{name}: training examples"
    augment = named_augment(augment, loaded.task)
    if augment:
        title += ", augmented"
        change = Augmentation(augment)
        rng = np.random.default_rng(0)
        x = loaded.train.images
        y = loaded.train.labels
        for batch in np.array_split(np.arange(len(x)), 1 + len(x) // 64):  # in place, for memory
            x[batch], y[batch] = augment_batch(change, x[batch], y[batch], rng, batch, 0)
    console.result(f"samples: {plots.save(plots.samples(loaded, title=title), samples)}")


@command()
@argument("runs", nargs=-1, required=True, type=options.PATH)
@option(
    "--out",
    "-o",
    type=options.PATH,
    help="A .png, .svg or .pdf file, or a folder. Default: RUN/loss.png; for several, curves.png.",
)
@options.force
def plot(runs: tuple[Path, ...], out: Path | None, force: bool) -> None:
    """Draw the loss curves of one run, or of several together."""
    from pycnn import plots

    histories = {str(folder): read_history(folder) for folder in map(folder_of, runs)}
    record = read_record(runs[0]) if len(histories) == 1 else {}
    run = folder_of(runs[0]) if record else None
    if out is None:
        out = run / "loss.png" if run else Path("curves.png")
    elif out.is_dir() or not out.suffix[1:].isalpha():
        out /= "loss.png"
    options.guard([out], force, run, own="loss.png")
    title = title_of(record) if record else "Training and validation"
    console.result(plots.save(plots.loss_curves(histories, title=title), out))


@command()
@options.file("--image", "An image or a folder, in place of test examples.", "PATH")
@option("--data", help="The data to score. Default: what the run was trained on.")
@options.together(options.run, options.labels, options.out("RUN/show"), options.threads)
def show(
    run: Path,
    image: Path | None,
    data: str | None,
    out: Path | None,
    force: bool,
    code: tuple[str, ...],
    **flags: Any,
) -> None:
    """Write report.html, and draw a net's predictions, filters, activations and gradients."""
    from pycnn import plots
    from pycnn.plots.images import images_over_labels, short_caption
    from pycnn.plots.results import RESULTS

    net = modelfile.load(run, custom=classes_in(code))
    task = TASKS[net.task]
    record = read_record(run)
    folder = out or (folder_of(run) / "show" if record else Path("runs", f"{run.stem}-show"))
    names = [
        *task.figures,
        "predictions",
        "filters",
        "activations",
        "saliency",
        "grad_cam",
        "vitals",
    ]
    page = folder / "report.html"
    options.guard([page, *(folder / f"{name}.png" for name in names)], force, run, own="show")
    history = read_history(run) if record else History()

    figures = {"filters": plots.filters(net)}
    images = None
    titles = []
    if image:
        found = predict(net, image)
        results = [result for result in found if result.picture is not None]
        if not results:
            raise InputError(f"{found[0].file} is {found[0].problem}")
        images = np.array([result.picture for result in results])
        figures["predictions"] = plots.predictions(results)
        if task.is_per_pixel:
            masks = {"prediction": np.array([result.answer for result in results[:6]])}
            figures["predictions"] = images_over_labels(
                task, output_names(net), "", images[:6], masks
            )
    try:
        loaded = data_to_score(net, run, data, console.progress, LoadOptions(**flags))
        result = evaluate(net, loaded)
    except InputError as error:
        if data:
            raise
        console.notes(
            f"the report and some figures need data, and are left out (see --data): {error}"
        )
    else:
        figures |= {name: RESULTS[name](result) for name in result.task.figures}
        folder.mkdir(parents=True, exist_ok=True)
        write_file(page, report.page(result, net, loaded, record, history, code, data))
        console.result(page)
        if images is None:  # the worst mistakes, if there are any
            wrong = result.mistakes()[:8]
            images = result.images[wrong] if wrong.size else result.examples()
            titles = [short_caption(result.captions(i)) for i in wrong]
    if images is not None:
        figures["activations"] = plots.activations(net, images)
        if not task.is_per_pixel:
            figures["saliency"] = plots.saliency(net, images)
        if not (task.is_per_pixel or net.columns):  # there is no evidence "for" a number
            with suppress(InputError):  # a net of dense layers has no regions
                figures["grad_cam"] = plots.grad_cam(net, images, titles=titles)
    if record:
        figures["vitals"] = plots.vitals(history)
    for name, figure in figures.items():
        console.result(plots.save(figure, folder / f"{name}.png"))


@command()
@argument("name", required=False)
@options.together(options.out("runs/demos"), options.threads)
def demo(name: str | None, out: Path | None, force: bool) -> None:
    """Run a short demonstration. Without a NAME, list them."""
    if name is None:
        return console.result(format_table([*DEMOS.items()], left=2))
    name = name.lower()
    require_one_of("demo", name, DEMOS)
    module = importlib.import_module(f"pycnn.demos.{name}")
    folder = out or Path("runs", "demos")
    folder.mkdir(parents=True, exist_ok=True)
    console.note(f"The code is {module.__file__}")
    options.guard([folder / f"{name}.{suffix}" for suffix in ("png", "gif", "txt")], force)
    for path in module.main(folder):
        console.result(path)


@command()
@options.run
def draw(run: Path, code: tuple[str, ...]) -> None:
    """Draw a digit with the mouse, and watch a trained net read it."""
    import matplotlib.pyplot as plt

    from pycnn.plots.windows import open_window, sketchpad

    net = modelfile.load(run, custom=classes_in(code))
    timer = sketchpad(open_window("pycnn draw", 12, 7), net)
    plt.show()
    del timer  # it runs only as long as something refers to it
