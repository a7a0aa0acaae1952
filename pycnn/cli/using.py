"""The commands that put a trained net to work."""

from pathlib import Path
from typing import Any

import numpy as np
from click import argument, command, option

from pycnn.cli import console, options
from pycnn.datasets.context import LoadOptions
from pycnn.datasets.listing import expanded, images_in
from pycnn.loops import evaluation, prediction
from pycnn.loops.prediction import Prediction, load_context_for, output_names
from pycnn.models import modelfile, pretrained
from pycnn.models.export import export as write_onnx
from pycnn.models.usercode import classes_in
from pycnn.net import Net
from pycnn.runs.reloading import data_to_score
from pycnn.support import InputError, PathLike, atomic_write, format_table
from pycnn.tasks import TASKS, resized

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
    report: dict[str, object] = {**result.measures, "examples": len(result.labels)}
    if result.is_training_score:
        report["is_training_score"] = True
    if "accuracy" in report:
        report["per_class"] = result.per_class
    for name in ("measures", "interval", "by_class", "baseline_measures"):
        report[name] = getattr(result, name)
    console.result("\n".join([result.table(), "", *result.score_lines()]), or_json=report)


@command()
@options.run
@argument("files", nargs=-1, required=True, type=options.PATH)
@options.file("--csv", "Write the predictions to this table.")
@options.file("--seen", "Draw the images as the net saw them in this file.")
@options.file("--out", "Write each predicted mask as DIR/NAME.png.", "DIR")
@option("--overlay", is_flag=True, help="With --out: also draw each mask over its image.")
@option("--probabilities", is_flag=True, help="Add a column for each class or tag.")
@option("--no-prepare", is_flag=True, help="Only resize; do not crop, or redraw a digit.")
@options.together(options.force, options.threads, options.as_json)
def predict(
    run: Path,
    files: tuple[Path, ...],
    csv: Path | None,
    seen: Path | None,
    out: Path | None,
    overlay: bool,
    probabilities: bool,
    no_prepare: bool,
    force: bool,
    code: tuple[str, ...],
    as_json: bool,
) -> None:
    """Give a net's predictions for images, folders of images, or the rows of a table."""
    net = modelfile.load(run, custom=classes_in(code))
    if pretrained.is_named(run):
        console.notes(pretrained.CREDIT)
    if probabilities and net.task not in ("classes", "tags"):
        raise InputError(f"--probabilities is for classes and tags; this net learned {net.task}")
    if overlay and not (out and net.task == "masks"):
        raise InputError("--overlay is for a net that learned masks, and needs --out DIR")
    masks = _mask_files(files, out)
    options.guard([csv, seen, *masks, *map(_overlay_file, masks if overlay else [])], force, run)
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

    rows = [_as_row(net, result, probabilities) for result in readable]
    if out:
        _write_masks(net, readable, out, overlay)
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
    elif probabilities:
        cells = [
            [f"{v:.3f}" if isinstance(v, float) else str(v or "") for v in row.values()]
            for row in rows
        ]
        console.result(format_table([list(rows[0]), *cells], left=2))
    elif has_classes:
        console.result(_table_of_classes(readable, 5 if shows_top else 1))
    else:
        header = ["file", ", ".join(list(rows[0])[1:])]
        lines = [[result.file, result.problem or result.label or ""] for result in readable]
        console.result(format_table([header, *lines], left=2))


def _as_row(net: Net, result: Prediction, probabilities: bool) -> dict[str, object]:
    """The cells for --csv and --json, by the names of their columns. A blank image's are empty."""
    names = output_names(net)
    cells: dict[str, object] = {"label": result.label}
    if net.task == "classes":
        cells["confidence"] = result.confidence
    elif net.task == "numbers":
        values = np.zeros(len(names)) if result.answer is None else result.answer
        cells = {name: float(f"{value:.7g}") for name, value in zip(names, values, strict=True)}
    for name in names if probabilities else []:
        header = f"{name} (probability)" if name in ("file", "label", "confidence") else name
        cells[header] = result.probabilities.get(name)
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


def _overlay_file(mask: Path) -> Path:
    return mask.with_suffix(".overlay.png")


def _write_masks(net: Net, results: list[Prediction], out: Path, overlay: bool) -> None:
    """Each prediction at its image's own size. Nothing is written unless all can be."""
    from PIL import Image, PngImagePlugin

    from pycnn.datasets.imagefile import prepare
    from pycnn.plots.images import as_bytes

    files: dict[Path, Prediction] = {}
    for result in results:
        first = files.setdefault(_mask_file(result.file, out), result)
        if first is not result:
            raise InputError(f"{first.file} and {result.file} would have the same name in {out}")
    if overlay and files.keys() & map(_overlay_file, files):
        raise InputError("an image is called NAME.overlay, as the overlay of another would be")
    first_values = {name: value for value, name in reversed(net.mask_values.items())}
    values = [first_values.get(name, name) for name in output_names(net)]
    signature = PngImagePlugin.PngInfo()  # so that these files are never taken for labels
    signature.add_text("Creator", "pycnn")
    task = TASKS[net.task]
    for file, result in files.items():
        picture = np.asarray(result.picture)
        size = result.size or picture.shape[:2]
        predicted = np.asarray(result.answer)
        pixels = {file: resized(task.file_pixels(predicted, values), size)}
        if overlay:
            source = Path(result.file) if Path(result.file).is_file() else as_bytes(picture)
            image = prepare(source, (*size, 1), load_context_for(net, None))
            pixels[_overlay_file(file)] = as_bytes(
                task.as_image(resized(predicted, size), image, output_names(net))
            )
        out.mkdir(parents=True, exist_ok=True)
        for path, each in pixels.items():
            with atomic_write(path) as content:
                Image.fromarray(each.squeeze()).save(content, "PNG", pnginfo=signature)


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
