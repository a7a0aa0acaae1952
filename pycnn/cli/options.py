"""The flags that several commands share, as decorators."""

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click
from click import option

from pycnn.datasets.splitting import SPLITS
from pycnn.fast.threads import set_threads
from pycnn.layers.base import INITS
from pycnn.runs.outputs import listed, require_free
from pycnn.runs.recipe import AUGMENTS, LOSSES, SCHEDULES
from pycnn.runs.record import folder_of
from pycnn.tasks import FILE_TASKS

Decorator = Callable[[Callable[..., None]], Callable[..., None]]
PATH = click.Path(path_type=Path)


def together(*decorators: Decorator) -> Decorator:
    """One decorator that applies all of these."""

    def apply(command: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def converted(convert: Callable[[Any], object]) -> Callable[..., object]:
    """A click callback that passes a flag's value, if it was given, through a function."""
    return lambda ctx, flag, value: None if value is None else convert(value)


def sides(text: str) -> tuple[int, ...]:
    """The numbers of 28x28x1 or 28,28,1."""
    if not re.fullmatch(r"\(?[0-9]{1,9}( *[xX,] *[0-9]{1,9})*,?\)?", text):
        raise click.BadParameter(f"expected whole numbers such as 32 or 48x64, found {text!r}")
    return tuple(map(int, re.findall(r"[0-9]+", text)))


def _size(text: str) -> tuple[int, int]:
    numbers = sides(text)
    if len(numbers) > 2:
        raise click.BadParameter("expected a side, or HEIGHTxWIDTH; --gray sets the channels")
    return numbers[0], numbers[-1]


def _settings(texts: Iterable[str]) -> dict[str, Any]:
    settings = {}
    for text in texts:
        name, equals, value = map(str.strip, text.partition("="))
        if not (name and equals):
            raise click.BadParameter(f"expected SETTING=VALUE, such as momentum=0.5, not {text!r}")
        try:
            settings[name] = json.loads(value.lower() if value in ("True", "False") else value)
        except ValueError:  # a word without its quotes, or a number as people type it: .5
            settings[name] = float(value) if re.fullmatch(r"-?\.[0-9]+|[0-9]+\.", value) else value
    return settings


def one_of(names: Iterable[str]) -> click.Choice[str]:
    """A choice in any letter case."""
    return click.Choice(names, case_sensitive=False)


def file(flag: str, purpose: str, metavar: str = "FILE") -> Decorator:
    """A flag that names a file or a folder."""
    return option(flag, type=PATH, metavar=metavar, help=purpose)


def out(default: str) -> Decorator:
    """--out, with the folder that is written without it; and --force."""
    return together(file("--out", f"The folder to write. Default: {default}.", "DIR"), force)


def guard(
    files: Iterable[Path | None], force: bool, run: Path | None = None, own: str = ""
) -> None:
    """Guard the files that the command writes, from now until it ends. See `require_free`."""
    outputs = [*filter(None, files)]
    require_free(outputs, force, run and folder_of(run), own)
    click.get_current_context().with_resource(listed(outputs))


as_json = option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
force = option("--force", is_flag=True, help="Replace files that are in the way.")
code = option(
    "--code", multiple=True, metavar="FILE.py", help="Run this file for your own layers or trainer."
)
run = together(click.argument("run", type=PATH), code)
threads = option(
    "--threads",
    type=int,
    expose_value=False,
    callback=converted(set_threads),
    help="Default: one for each core. The result does not depend on it.",
)
labels = together(
    option("--task", type=one_of(FILE_TASKS), help="What the labels are."),
    option(
        "--labels", metavar="PATH", help="The table of labels, or the folder of masks or classes."
    ),
    option(
        "--column",
        multiple=True,
        metavar="NAME",
        help="The label's column; without a header, its number from 1. Repeatable.",
    ),
    option(
        "--ignore",
        multiple=True,
        metavar="VALUE",
        help="A mask value or a class that counts as unlabelled; or none. Repeatable.",
    ),
    option("--val", metavar="PATH", help="The validation split."),
    option("--test", metavar="PATH", help="The test split."),
    option(
        "--group",
        metavar="NAME",
        help="The column, such as a patient's id, whose images stay in one split; or none.",
    ),
)
data = together(
    click.argument("data"),
    labels,
    option("--size", metavar="N|HxW", callback=converted(_size), help="Resize the images to this."),
    option("--gray", "--grey", is_flag=True, help="Make the images grey."),
    option("--limit", type=int, metavar="N", help="Train on a stratified sample of N examples."),
    option(
        "--split",
        type=one_of(SPLITS),
        default="blocks",
        help="Default: blocks, which keep neighbours, copies and groups in one split.",
    ),
    option(
        "--augment",
        type=one_of(AUGMENTS),
        is_flag=False,
        flag_value="auto",
        help="Vary the images in training. With no value: shift, but nothing for numbers.",
    ),
)
recipe = together(
    option(
        "--from",
        "source",
        metavar="resnet18|RUN",
        help="Start from this trained net, and train a new output layer on it.",
    ),
    option("--fine-tune", is_flag=True, help="Train all the layers of the trained net."),
    option("--crop", is_flag=True, help="Take the middle of each image, and keep its proportions."),
    option("--whole", is_flag=True, help="Take the whole image, even if --from RUN cropped."),
    option("--init", type=one_of(INITS), help="Initial weights. Default: lecun."),
    option("--epochs", type=int, help="Passes over the data. Small data gets more."),
    option("--batch-size", type=int, help="Default: 128, and less for small data."),
    option(
        "--schedule",
        type=one_of(SCHEDULES),
        default="linear",
        help="How the learning rate falls. Default: linear.",
    ),
    option("--warmup", type=float, help="The share of the run in which the learning rate rises."),
    option("--l1-decay", type=float, help="The L1 penalty. It is divided by the batch size."),
    option("--l2-decay", type=float, help="L2: PyTorch's weight_decay times the batch size."),
    option("--weight-decay", type=float, help="Decoupled weight decay, as in AdamW."),
    option(
        "--set",
        "settings",
        multiple=True,
        metavar="[PARAMETER.]SETTING=VALUE",
        callback=converted(_settings),
        help="Any other setting of the trainer: centered=true, conv1.weights.learning_rate=0.",
    ),
    option("--loss", type=one_of(LOSSES), help="Default: softmax, or the loss of --from's net."),
    option("--smoothing", type=float, help="Label smoothing: the share that all classes get."),
    option("--balance", is_flag=True, help="Weigh each class by its rarity."),
    option(
        "--plain",
        "fast",
        is_flag=True,
        callback=converted(lambda plain: not plain),
        help="Run the textbook code alone, without the fast kernels.",
    ),
)
