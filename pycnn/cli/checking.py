"""The command that checks layers and trainers."""

import click

from pycnn.checks import CheckError, cases
from pycnn.cli import console, options
from pycnn.support.arrays import Shape


@click.command()
@click.argument("target", metavar="[FILE.py[:NAME]]", required=False)
@click.option(
    "--shape",
    metavar="HxWxC",
    callback=options.converted(options.sides),
    help="One example's shape. Default: 6x5x4 for a layer, 28x28x1 for a list.",
)
def check(target: str | None, shape: Shape | None) -> None:
    """Check the gradients and manners of layers and trainers: yours, or pycnn's."""
    failed = False
    for name, case in cases.cases(target, shape):
        try:
            case()
            console.result(f"ok      {name}")
        except CheckError as error:
            failed = True
            console.result(f"FAILED  {error}".replace(" Likely", "\n        Likely"))
    if failed:
        raise SystemExit(1)
