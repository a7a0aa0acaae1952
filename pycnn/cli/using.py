"""The commands that put a trained net to work."""

from pathlib import Path
from typing import Any

import numpy as np
from click import argument, command, option

from pycnn.cli import console, options
from pycnn.datasets.context import LoadOptions
from pycnn.datasets.listing import expanded, images_in
from pycnn.loops import evaluation, prediction
from pycnn.loops.prediction import Prediction, output_names
from pycnn.models import modelfile, pretrained
from pycnn.models.export import export as write_onnx
from pycnn.models.usercode import classes_in
from pycnn.net import Net
from pycnn.runs.reloading import data_to_score
from pycnn.support import InputError, PathLike, atomic_write, format_table
from pycnn.tasks import TASKS, Description

MANY_CLASSES = 20  # with more, the five likeliest are shown


@command()
@options.run
@argument("data", required=False)
@options.together(options.labels, options.threads, options.as_json)
def evaluate(
    run: Path, data: str | None, code: tuple[str, ...], as_json: bool, **flags: Any
) -> None:
    """Score a run or a model file, overall and for each class, tag or column.

    The examples are the test split of DATA, or of the data that the run was trained on.
    """
    net = modelfile.load(run, custom=classes_in(code))
    loaded = data_to_score(net, run, data, console.progress, LoadOptions(**flags))
    console.notes_on(loaded)
    result = evaluation.evaluate(net, loaded)
    console.notes(*result.notes)
    if not as_json:
        return console.result("\n".join([result.table(), "", *result.score_lines()]))
    report: dict[str, object] = {**result.measures, "examples": len(result.labels)}
    if result.is_training_score:
        report["is_training_score"] = True
    if "accuracy" in report:
        report["per_class"] = result.per_class
    report.update(measures=result.measures, baseline_measures=result.baseline_measures)
    console.result_json(report)


@command()
@options.run
@argument("files", nargs=-1, required=True, type=options.PATH)
@options.file("--csv", "Write the predictions to this table.")
@options.file("--seen", "Draw the images as the net saw them in this file.")
@options.file("--out", "Write each predicted mask as DIR/NAME.png.", "DIR")
@option("--no-prepare", is_flag=True, help="Only resize; do not crop, or redraw a digit.")
@options.together(options.force, options.threads, options.as_json)
def predict(
    run: Path,
    files: tuple[Path, ...],
    csv: Path | None,
    seen: Path | None,
    out: Path | None,
    no_prepare: bool,
    force: bool,
    code: tuple[str, ...],
    as_json: bool,
) -> None:
    """Give a net's predictions for images, folders of images, or the rows of a table."""
    net = modelfile.load(run, custom=classes_in(code))
    if pretrained.is_named(run):
        console.notes(pretrained.CREDIT)
    options.guard([csv, seen, *_mask_files(files, out)], force, run)
    results = prediction.predict(net, files, prepare=not no_prepare, progress=console.progress)
    if net.preparation == "digit" and not no_prepare:
        console.notes(
            "images are redrawn as MNIST's digits are, unless they look so already; "
            "--seen FILE.png shows them, and --no-prepare stops it"
        )
    for result in results:
        if result.problem:
            console.note(f"{result.file} is {result.problem}")
        elif result.note:
            console.notes(f"{result.file}: {result.note}")
    readable = [result for result in results if result.picture is not None]
    if not readable:
        raise InputError("there is no image to classify")

    rows = [_as_row(net, result) for result in readable]
    if out:
        _write_masks(net, readable, out)
    if csv:
        console.write_table(csv, rows)
    if seen:
        from pycnn import plots

        plots.save(plots.predictions(results), seen)

    has_classes = any(result.confidence for result in readable)
    shows_top = has_classes and len(output_names(net)) > MANY_CLASSES
    if as_json:
        for row, result in zip(rows, readable, strict=True):
            if shows_top:
                row["top"] = [{"label": name, "confidence": share} for name, share in result.top]
        console.result_json(rows)
    elif csv or out:
        console.result(f"{len(rows):,} predictions: {csv or out}")
    elif has_classes:
        console.result(_table_of_classes(readable, 5 if shows_top else 1))
    else:
        header = ["file", ", ".join(list(rows[0])[1:])]
        lines = [[result.file, result.problem or result.label or ""] for result in readable]
        console.result(format_table([header, *lines], left=2))


def _as_row(net: Net, result: Prediction) -> dict[str, object]:
    """The cells for --csv and --json, by the names of their columns. A blank image's are empty."""
    names = output_names(net)
    predicted = np.zeros(len(names)) if result.answer is None else result.answer
    description = Description(result.label or "", result.confidence, result.top)
    cells = TASKS[net.task].row(description, predicted, names)
    return {"file": result.file} | (dict.fromkeys(cells) if result.problem else cells)


def _table_of_classes(results: list[Prediction], count: int) -> str:
    """Each file's `count` likeliest classes."""
    table = [["file", "class", "confidence"]]
    for result in results:
        lines = [["", name, f"{share:.1%}"] for name, share in result.top[:count]]
        lines = lines or [["", "blank", ""]]
        lines[0][0] = result.file
        table += lines
    return format_table(table, left=2)


def _mask_files(inputs: tuple[Path, ...], out: Path | None) -> list[Path]:
    """Where --out would write the mask of each of these images, or of those in these folders."""
    if not out:
        return []
    images = []
    for path in map(expanded, inputs):  # as `predict` takes them
        images += images_in(path) if path.is_dir() else [path]
    return [_mask_file(image, out) for image in images]


def _mask_file(image: PathLike, out: Path) -> Path:
    return out / f"{Path(image).stem}.png"


def _write_masks(net: Net, results: list[Prediction], out: Path) -> None:
    """Each prediction at its image's own size. Nothing is written unless all can be."""
    from PIL import Image, PngImagePlugin

    files: dict[Path, Prediction] = {}
    for result in results:
        first = files.setdefault(_mask_file(result.file, out), result)
        if first is not result:
            raise InputError(f"{first.file} and {result.file} would have the same name in {out}")
    first_values = {name: value for value, name in reversed(net.mask_values.items())}
    values = [first_values.get(name, name) for name in output_names(net)]
    signature = PngImagePlugin.PngInfo()  # so that these files are never taken for labels
    signature.add_text("Creator", "pycnn")
    for file, result in files.items():
        pixels = TASKS[net.task].file_pixels(np.asarray(result.answer), values)
        mask = Image.fromarray(pixels.squeeze())
        if result.size:
            mask = mask.resize(result.size[::-1], Image.Resampling.NEAREST)
        out.mkdir(parents=True, exist_ok=True)
        with atomic_write(file) as content:
            mask.save(content, "PNG", pnginfo=signature)


@command()
@options.file("--out", "Default: RUN/model.onnx, or beside a model file.", "FILE.onnx")
@options.together(options.run, options.force)
def export(run: Path, out: Path | None, force: bool, code: tuple[str, ...]) -> None:
    """Write a run's net or a model file as ONNX, for other programs to run."""
    net = modelfile.load(run, custom=classes_in(code))
    out = out or (run / "model.onnx" if run.is_dir() else run.with_suffix(".onnx"))
    options.guard([out], force, run, own="model.onnx")
    write_onnx(net, out)
    console.result(out)
