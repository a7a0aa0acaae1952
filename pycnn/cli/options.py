"""The flags that several commands share."""

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from pycnn.datasets.splitting import SPLITS
from pycnn.fast.threads import set_threads
from pycnn.models import usercode
from pycnn.net.building import INITS
from pycnn.presets import NAMES
from pycnn.runs.outputs import guarded
from pycnn.runs.recipe import AUGMENTS, LOSSES, SCHEDULES
from pycnn.runs.tuning import TUNED
from pycnn.tasks import FILE_TASKS

Command = TypeVar("Command", bound=Callable[..., Any])

PATH = click.Path(path_type=Path)
TRAINER_HELP = f"{', '.join(TUNED)}, or FILE.py:NAME."
NET_HELP = f'{", ".join(NAMES)}, a list such as "Conv(8, 5), ReLU()", or FILE.py:NAME.'


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """One decorator that adds all of these."""

    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def converted(convert: Callable[[Any], object]) -> Callable[[object, object, Any], object]:
    """A click callback that passes a flag's value, if it was given, through a function."""
    return lambda ctx, flag, value: None if value is None else convert(value)


def sides(text: str) -> tuple[int, ...]:
    """The numbers of 28x28x1 or 28,28,1."""
    if not re.fullmatch(r"\(?[0-9]{1,9}( *[xX,] *[0-9]{1,9})*,?\)?", text):
        raise click.BadParameter(f"expected whole numbers such as 32 or 48x64, found {text!r}")
    return tuple(map(int, re.findall(r"[0-9]+", text)))


def _size(text: str) -> tuple[int, int]:
    if len(numbers := sides(text)) > 2:
        raise click.BadParameter("expected a side, or HEIGHTxWIDTH; --gray sets the channels")
    return numbers[0], numbers[-1]


def _settings(texts: tuple[str, ...]) -> dict[str, Any]:
    found = {}
    for text in texts:
        name, equals, value = (piece.strip() for piece in text.partition("="))
        if not (name and equals):
            raise click.BadParameter(f"expected SETTING=VALUE, such as momentum=0.5, not {text!r}")
        try:
            found[name] = json.loads(value.lower() if value in ("True", "False") else value)
        except ValueError:  # a word without its quotes, or a number as people type it: .5
            found[name] = float(value) if re.fullmatch(r"-?\.[0-9]+|[0-9]+\.", value) else value
    return found


def out(default: str) -> Callable[[Command], Command]:
    """--out, and where files go without it; and --force."""
    folder = click.option("--out", type=PATH, metavar="DIR", help=f"Default: {default}.")
    return together(folder, force)


def one_of(names: Any) -> click.Choice[str]:
    """A choice in any letter case."""
    return click.Choice(list(names), case_sensitive=False)


as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
force = click.option("--force", is_flag=True, help="Replace files that are in the way.")
code = click.option(
    "--code",
    multiple=True,
    metavar="FILE.py",
    help="Run this file to get layers or a trainer of your own.",
)
threads = click.option(
    "--threads",
    type=int,
    expose_value=False,
    callback=converted(set_threads),
    help="Default: one for each core. The result does not depend on it.",
)
said = together(
    click.option("--task", type=one_of(FILE_TASKS), help="What the labels are."),
    click.option(
        "--labels",
        metavar="PATH",
        help="The table of labels, or the folder of the masks or classes.",
    ),
    click.option(
        "--column",
        multiple=True,
        metavar="NAME",
        help="The label's column; without a header, its number from 1. Repeatable.",
    ),
    click.option(
        "--ignore",
        multiple=True,
        metavar="VALUE",
        help="A mask value or a class that counts as unlabelled; or none. Repeatable.",
    ),
    click.option("--val", metavar="PATH", help="The validation split."),
    click.option("--test", metavar="PATH", help="The test split."),
    click.option(
        "--group",
        metavar="NAME",
        help="The column, such as a patient's id, whose images stay in one split; or none.",
    ),
)
source = together(
    said,
    click.option(
        "--size", metavar="N|HxW", callback=converted(_size), help="Resize the images to this."
    ),
    click.option("--gray", "--grey", is_flag=True, help="Drop the images' colour."),
    click.option("--limit", type=int, metavar="N", help="Train on a stratified N examples."),
    click.option(
        "--split",
        type=one_of(SPLITS),
        default="blocks",
        help="Default: blocks of neighbours, with copies and groups together. Random flatters.",
    ),
)
augment = click.option(
    "--augment",
    type=one_of(AUGMENTS),
    is_flag=False,
    flag_value="auto",
    help="Shift and flip images. Alone, it flips only colour ones, and none with numbers.",
)
recipe = together(
    click.option(
        "--from",
        "source",
        metavar="resnet18|RUN",
        help="Start from this trained net, and train a new output layer on it.",
    ),
    click.option("--fine-tune", is_flag=True, help="With --from: train all of its layers."),
    click.option("--whole", is_flag=True, help="With --from: squeeze images in; do not crop."),
    click.option(
        "--init", type=one_of(INITS), default="lecun", help="The initial weights. Default: lecun."
    ),
    click.option("--epochs", type=int, help="Passes over the data. Small data gets more."),
    click.option("--batch-size", type=int, help="Default: 128, and less for small data."),
    click.option(
        "--schedule",
        type=one_of(SCHEDULES),
        default="linear",
        help="How the learning rate falls. Default: linear.",
    ),
    click.option("--warmup", type=float, help="The fraction of the run in which it rises."),
    click.option("--l1-decay", type=float, help="L1 penalty; it is divided by the batch size."),
    click.option("--l2-decay", type=float, help="L2: PyTorch's weight_decay times the batch size."),
    click.option("--weight-decay", type=float, help="Decoupled decay, as in AdamW."),
    click.option(
        "--set",
        "settings",
        multiple=True,
        metavar="[PARAMETER.]SETTING=VALUE",
        callback=converted(_settings),
        help="Any other setting: centered=true, conv1.weights.learning_rate=0.",
    ),
    click.option("--loss", type=one_of(LOSSES), help="Default: softmax, or that of --from."),
    click.option("--smoothing", type=float, help="The share of a label spread over all classes."),
    click.option("--balance", is_flag=True, help="Weigh each class by its rarity."),
    augment,
    click.option(
        "--plain",
        "fast",
        is_flag=True,
        callback=converted(lambda plain: not plain),
        help="Run the textbook code alone. Slower.",
    ),
)


def guard(
    files: Iterable[Path | None], force: bool, run: Path | None = None, own: str = ""
) -> None:
    """Guard the files that the command is about to write, from now until it ends."""
    click.get_current_context().with_resource(guarded(files, force, run, own))


def code_files(code: tuple[str, ...], *choices: str) -> list[str]:
    """The files of --code, and those that --net and --trainer name."""
    named = [usercode.file_of(choice) for choice in choices if usercode.is_reference(choice)]
    return list(dict.fromkeys([*code, *named]))
