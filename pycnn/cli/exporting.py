"""The command that takes a trained net out of pycnn."""

from pathlib import Path

import click

import pycnn
from pycnn.cli import console, options
from pycnn.models.usercode import classes_in
from pycnn.runs.outputs import require_harmless_output


@click.command()
@click.argument("run", type=options.PATH)
@click.option(
    "--out",
    type=options.PATH,
    metavar="FILE.onnx",
    help="Default: RUN/model.onnx, or beside a model file.",
)
@options.code
def export(run: Path, out: Path | None, code: tuple[str, ...]) -> None:
    """Write a run's net or a model file as ONNX, for other programs to run."""
    net = pycnn.load(run, custom=classes_in(code))
    out = out or (run / "model.onnx" if run.is_dir() else run.with_suffix(".onnx"))
    require_harmless_output(out)  # a model file may have any name
    pycnn.export(net, out)
    console.result(str(out))
