"""report.html: a run's write-up in one file, with no script and nothing that loads from elsewhere.

All text enters the page through `_tag`, which escapes it.
"""

import base64
import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from html import escape
from itertools import chain

import numpy as np

from pycnn.datasets import Dataset
from pycnn.loops.evaluation import Evaluation, evaluate
from pycnn.loops.history import History
from pycnn.net import Net
from pycnn.runs.advice import describe_data
from pycnn.runs.data import DATA_OPTIONS
from pycnn.runs.folds import fold_lines
from pycnn.runs.recipe import Recipe
from pycnn.runs.record import Record, title_of
from pycnn.runs.run import Run
from pycnn.support import Array, InputError, PathLike, as_typed, visible, write_file
from pycnn.tasks import format_metric
from pycnn.version import __version__

MISTAKES = 12
FLAGS = {"source": "from", "learning_rate": "lr", "settings": "set", "fast": "plain"}
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1b1f24; background: white;
  max-width: 62rem; margin: 0 auto; padding: 1rem 1rem 3rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem; line-height: 1.25 }
h2 { font-size: 1.2rem; margin: 2.2rem 0 .6rem; border-bottom: 2px solid #0072b2 }
h1 + p { font-size: 1.2rem; font-weight: 600; background: #e8f2f9; padding: .7rem 1rem }
h1 + p::first-letter, h2 + p::first-letter { text-transform: uppercase }
h2, h2 + p { break-after: avoid }
.table { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal }
td { padding: .2rem .7rem; text-align: right; border-bottom: 1px solid #dde2e7 }
td:first-child { text-align: left; padding-left: 0 }
tr:first-child { font-weight: 600 }
.figures { display: flex; flex-wrap: wrap; gap: 1rem; align-items: start; overflow-x: auto }
.figures img { zoom: .75; max-width: 100% }
.cards { display: grid; gap: 1.2rem; grid-template-columns: repeat(auto-fill, minmax(18rem, 1fr)) }
.per-pixel .cards { grid-template-columns: repeat(auto-fill, minmax(min(100%, 26rem), 1fr)) }
figure { margin: 0; font-size: .85rem }
figure p { margin: 0 }
figure div { display: grid; grid-auto-columns: 1fr; gap: 3px; margin-bottom: .3rem }
figure img { grid-row: 1; width: 100%; max-height: 22rem }
figure img:only-child { width: 60% }
figure img[alt="under Grad-CAM"] { grid-column: 2; filter: grayscale(1) }
figure img[alt="Grad-CAM"] { grid-column: 2; height: 0; min-height: 100%; opacity: .65 }
pre { white-space: pre-wrap; background: #f3f5f7; padding: .8rem; font-size: .85rem }
pre + pre { white-space: pre; overflow-x: auto }
figure, img, tr, pre, .table { break-inside: avoid }
@media screen and (max-width: 34rem) {
  h1 { font-size: 1.2rem }
  td { padding: .2rem; font-size: .72rem }
  .figures img { zoom: .55; max-width: none }
}
@media print {
  html { font-size: 11px }
  body { font-size: 1.1rem; max-width: none; padding: 0 }
  .figures { display: block }
  pre + pre { white-space: pre-wrap }
  .figures img { zoom: .55; vertical-align: top }
}
"""


def report(run: Run, path: PathLike) -> None:
    """Write a run's report, as `pycnn show` does."""
    write_file(path, page(evaluate(run), run.net, run.data, run.record, run.history))


def page(
    e: Evaluation,
    net: Net,
    data: Dataset,
    record: Record,
    history: History,
    code: Sequence[str] = (),
    other_data: str | None = None,
) -> bytes:
    """The report. A bare model file has an empty record and history.

    `code` and `other_data` are the values of --code and --data.
    """
    from pycnn.plots.curves import each_curve
    from pycnn.plots.results import RESULTS

    title = title_of(record) if record else "Report on a model file"
    parts = [_tag("h1", title), *(_tag("p", line) for line in [e.main_score_line(), *e.notes])]

    if record.get("status", "finished") != "finished":
        parts.append(_tag("p", f"This run has not finished. Its status is: {record['status']}."))

    if data.fingerprint() == record.get("data_hash"):
        parts += _section("Data", f"{describe_data(data).removeprefix('data: ')}.")
        parts += [_tag("p", _how_it_was_split(record)), _table(data._summary_rows())]
    else:
        where = other_data or "the data as it is now"
        parts += _section("Data", f"The scores are not from the run's own test, but from {where}.")

    parts += _section("Metrics", "The baseline is the best prediction that needs no net.")
    rows = [["metric", "net", "baseline"]]
    for name, score in e.measures.items():
        values = score, e.baseline_measures[name]
        rows.append([name, *(format_metric(name, value, e.interval) for value in values)])
    parts += [_table(rows), _table(e.rows())]
    drawn = [name for name in e.task.figures if name not in ("table", "mistakes")]
    parts.append(_figures({name: RESULTS[name](e)._repr_png_() for name in drawn}))

    folds = record.get("folds") or [None]
    if all(folds) and data.train.folds is not None:
        parts += _section("Cross-validation", "Each fold is tested by a net of its own.")
        parts.append(_tag("pre", *fold_lines(folds, data)))

    if len(history):
        parts += _section("Training", f"{len(history):,} steps, in {record['seconds']:.0f} s.")
        parts.append(_figures({name: fig._repr_png_() for name, fig in each_curve(history)}))

    if e.mistakes().size and data.shape[2:] in [(1,), (3,)]:
        if e.task.is_per_pixel:
            about = "Each image, its ground truth, and the prediction."
        elif data.classes:
            about = "In Grad-CAM, bright regions hold the evidence for the likeliest class or tag."
        else:
            about = "The predictions that are furthest from their labels."
        parts += _section("The worst mistakes", about)
        cards = [_card(e, net, i) for i in e.mistakes()[:MISTAKES]]
        parts.append(f'<div class="cards">{"".join(cards)}</div>')

    if record:
        flags = [*_flags(record), *(["--code", file] for file in code)]
        command = as_typed(["pycnn", "train", record["data"] or "DATA", *chain(*flags)])
        about = f"This command repeats the training, in pycnn {__version__}."
        if re.search("train DATA |<function|a trained net", command):
            about = "The run was given Python objects, so these flags only describe it."
        parts += _section("Settings", about)
        parts += [_tag("pre", command), _tag("pre", *net.summary(frozen=False).split("\n"))]

    return (
        '<!DOCTYPE html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"{_tag('title', title)}<style>{STYLE}</style>"
        f'<body class="{"per-pixel" if e.task.is_per_pixel else ""}">{"".join(parts)}</body></html>'
    ).encode(errors="backslashreplace")


def _how_it_was_split(record: Record) -> str:
    if not record.get("held_out", True):
        return "The test split came with the data."
    if record.get("split") == "blocks":
        return "The test split is blocks of neighbouring files. Copies and groups are on one side."
    return "Any split that did not come with the data was drawn at random, which can flatter."


def _flags(record: Record) -> Iterator[list[str]]:
    """Each flag of `pycnn train` that has a value in this run, with that value."""
    values = {"split": "random"} | record  # before format 4, no split was recorded
    values |= {
        "size": record["size"] and "x".join(map(str, np.resize(record["size"], 2))),
        "settings": [f"{name}={json.dumps(value)}" for name, value in record["settings"].items()],
        "fast": not record.get("fast", True),
        "crop": record.get("preparation") == "crop",
        "whole": bool(record.get("source")) and record.get("preparation") == "resize",
        "folds": len(record.get("folds", [])) or None,
        "alternate": None,  # which has no flag
    }
    if record.get("source"):
        values |= {"net": None, "init": None}
    for name in [*DATA_OPTIONS, *Recipe.__dataclass_fields__, "folds"]:
        flag = f"--{FLAGS.get(name, name).replace('_', '-')}"
        for value in np.ravel(np.array(values.get(name), object)):
            if value is True:
                yield [flag]
            elif value is not None and value is not False:
                yield [flag, str(value)]


def _card(e: Evaluation, net: Net, i: int) -> str:
    """One example: its image beside its masks or its Grad-CAM, over its file name and labels."""
    from pycnn.plots.heatmaps import class_activation_map

    image = e.images[i]
    pixels = {"image": image}
    if e.task.is_per_pixel:
        pixels["ground truth"] = e.task.as_image(e.labels[i], image, e.classes)
        pixels["prediction"] = e.task.as_image(e.predicted[i], image, e.classes)
    elif net.classes:
        with suppress(InputError):  # a net of dense layers has no regions
            pixels |= {"under Grad-CAM": image, "Grad-CAM": class_activation_map(net, image)}
    images = "".join(_image(name, _png(each)) for name, each in pixels.items())
    lines = "".join(_tag("p", line) for line in e.captions(i))
    return f"<figure><div>{images}</div>{lines}</figure>"


def _png(pixels: Array) -> bytes:
    """A grey or a colour image as a file. Without a channel axis, it is a heatmap from 0 to 1."""
    from matplotlib.image import imsave

    from pycnn.plots.images import as_bytes

    if pixels.ndim == 3:
        pixels = as_bytes(pixels).repeat(3 // pixels.shape[2], axis=2)
    file = io.BytesIO()
    imsave(file, pixels, vmin=0, vmax=1, cmap="inferno", format="png")
    return file.getvalue()


def _tag(name: str, *lines: str) -> str:
    text = "\n".join(map(visible, lines))
    return f"<{name}>{escape(text)}</{name}>"


def _section(heading: str, sentence: str) -> list[str]:
    return [_tag("h2", heading), _tag("p", sentence)]


def _table(rows: Sequence[Sequence[str]]) -> str:
    lines = (f"<tr>{''.join(_tag('td', cell) for cell in row)}</tr>" for row in rows)
    return f'<div class="table"><table>{"".join(lines)}</table></div>'


def _figures(pngs: dict[str, bytes]) -> str:
    return f'<div class="figures">{"".join(_image(*item) for item in pngs.items())}</div>'


def _image(name: str, png: bytes) -> str:
    return f'<img alt="{name}" src="data:image/png;base64,{base64.b64encode(png).decode()}">'
