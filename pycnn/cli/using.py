"""The commands that put a trained net to work."""

from pathlib import Path
from typing import Any

import click
import numpy as np

from pycnn.cli import console, options
from pycnn.datasets.reading import LoadOptions
from pycnn.datasets.tree import expanded, images_in
from pycnn.inference import evaluation, prediction
from pycnn.inference.prediction import Prediction
from pycnn.models import modelfile, pretrained
from pycnn.models.export import export as write_onnx
from pycnn.models.usercode import classes_in
from pycnn.net import Net
from pycnn.runs.record import folder_of
from pycnn.runs.recorded import data_for
from pycnn.support import InputError, PathLike, atomic_write, csv_bytes, format_table
from pycnn.tasks import TASKS, Description

MANY_CLASSES = 20  # with more, the runners-up are shown too


@click.command()
@click.argument("run", type=options.PATH)
@click.argument("data", required=False)
@options.together(options.said, options.threads, options.code, options.as_json)
def evaluate(
    run: Path, data: str | None, code: tuple[str, ...], as_json: bool, **said: Any
) -> None:
    """Score a run or a model file, overall and for each class, tag or column.

    The examples are the test split of DATA, or of the data that the run was trained on.
    """
    net = modelfile.load(run, custom=classes_in(code))
    loaded = data_for(net, run, data, console.progress, LoadOptions(**said))
    console.notes_on(loaded)
    scored = evaluation.evaluate(net, loaded)
    for text in scored.notes:
        console.note(f"note: {text}")
    if not as_json:
        return console.result("\n".join([scored.table(), "", *evaluation.score_lines(scored)]))
    found = {**scored.measures, "examples": len(scored.labels)}
    if scored.is_training_score:
        found["is_training_score"] = True
    by_class = {"per_class": scored.per_class} if "accuracy" in found else {}
    beside = {"measures": scored.measures, "baseline_measures": scored.baseline_measures}
    console.result_json({**found, **by_class, **beside})


@click.command()
@click.argument("run", type=options.PATH)
@click.argument("files", nargs=-1, required=True, type=options.PATH)
@click.option("--csv", type=options.PATH, metavar="FILE", help="Write the answers to this table.")
@click.option(
    "--seen", type=options.PATH, metavar="FILE", help="Draw what the net saw in this file."
)
@click.option("--out", type=options.PATH, metavar="DIR", help="Write each mask as DIR/NAME.png.")
@click.option("--no-prepare", is_flag=True, help="Only resize; do not crop, or redraw a digit.")
@options.together(options.force, options.threads, options.code, options.as_json)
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
    """Give a net's answers for images, folders of them, or the rows of a table."""
    net = modelfile.load(run, custom=classes_in(code))
    if pretrained.is_named(run):
        console.note(f"note: {pretrained.CREDIT}")
    options.guard([csv, seen, *(_mask_files(files, out) if out else ())], force, folder_of(run))
    found = prediction.predict(net, files, prepare=not no_prepare, progress=console.progress)
    if net.preparation == "digit" and not no_prepare:
        console.note(
            "note: images are redrawn as MNIST's digits are, unless they look so already; "
            "--seen FILE.png shows them, and --no-prepare stops it"
        )
    for item in found:
        if item.problem:
            console.note(f"{item.file} is {item.problem}")
        elif item.note:
            console.note(f"note: {item.file}: {item.note}")
    if not (usable := [item for item in found if item.picture is not None]):
        raise InputError("there is no image to classify")

    task, names = TASKS[net.task], prediction.output_names(net)
    rows: list[dict[str, object]] = []
    for p in usable:
        answer = np.zeros(len(names)) if p.answer is None else p.answer
        cells = task.row(Description(p.label or "", p.confidence, p.top), answer, names)
        rows.append({"file": p.file} | (dict.fromkeys(cells) if p.problem else cells))  # blank
    if out:
        _write_masks(net, usable, out)
    if csv:
        with atomic_write(csv) as file:
            file.write(csv_bytes([rows[0], *(row.values() for row in rows)]))
    if seen:
        from pycnn import plots

        plots.save(plots.predictions(found), seen)
    many = len(names) > MANY_CLASSES and any(p.confidence for p in usable)
    if as_json:
        for row, p in zip(rows, usable, strict=True) if many else ():
            row["top"] = [{"label": name, "confidence": share} for name, share in p.top]
        console.result_json(rows)
    elif csv or out:
        console.result(f"{len(rows):,} answers: {csv or out}")
    elif any(p.confidence for p in usable):
        table = [["file", "class", "confidence"]]
        for p in usable:
            lines = [[name, f"{share:.1%}"] for name, share in p.top[: None if many else 1]]
            table += [["" if i else p.file, *c] for i, c in enumerate(lines or [["blank", ""]])]
        console.result(format_table(table, left=2))
    else:
        answers = [[p.file, p.problem or p.label or ""] for p in usable]
        console.result(format_table([["file", ", ".join(list(rows[0])[1:])], *answers], left=2))


def _mask_files(inputs: tuple[Path, ...], out: Path) -> list[Path]:
    """Where --out would write the mask of each of these images, or of those in these folders."""
    images = []
    for path in map(expanded, inputs):  # as `predict` takes them
        images += images_in(path) if path.is_dir() else [path]
    return [_mask_file(image, out) for image in images]


def _mask_file(image: PathLike, out: Path) -> Path:
    return out / f"{Path(image).stem}.png"


def _write_masks(net: Net, found: list[Prediction], out: Path) -> None:
    """Each prediction at its image's own size. Nothing is written unless all can be."""
    from PIL import Image, PngImagePlugin

    task = TASKS[net.task]
    first_values = {name: value for value, name in reversed(net.mask_values.items())}
    values = [first_values.get(name, name) for name in prediction.output_names(net)]
    signature = PngImagePlugin.PngInfo()  # so that these are never taken for labels
    signature.add_text("Creator", "pycnn")
    files: dict[Path, Prediction] = {}
    for p in found:
        if (other := files.setdefault(_mask_file(p.file, out), p)) is not p:
            raise InputError(f"{other.file} and {p.file} would have the same name in {out}")
    for file, p in files.items():
        picture = Image.fromarray(task.file_pixels(np.asarray(p.answer), values).squeeze())
        size = p.size[::-1] if p.size else picture.size
        out.mkdir(parents=True, exist_ok=True)
        with atomic_write(file) as content:
            picture.resize(size, Image.Resampling.NEAREST).save(content, "PNG", pnginfo=signature)


@click.command()
@click.argument("run", type=options.PATH)
@click.option(
    "--out",
    type=options.PATH,
    metavar="FILE.onnx",
    help="Default: RUN/model.onnx, or beside a model file.",
)
@options.together(options.force, options.code)
def export(run: Path, out: Path | None, force: bool, code: tuple[str, ...]) -> None:
    """Write a run's net or a model file as ONNX, for other programs to run."""
    net = modelfile.load(run, custom=classes_in(code))
    out = out or (run / "model.onnx" if run.is_dir() else run.with_suffix(".onnx"))
    options.guard([out], force, folder_of(run), own="model.onnx")
    write_onnx(net, out)
    console.result(str(out))
