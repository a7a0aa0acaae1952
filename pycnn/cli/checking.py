"""The commands that check layers, losses and trainers, and set and mark assignments."""

import re
from pathlib import Path

import click

from pycnn.checks import CheckError, cases, marking
from pycnn.checks.assignments import ASSIGNMENTS
from pycnn.checks.starters import starter
from pycnn.cli import console, options
from pycnn.models import usercode
from pycnn.runs.outputs import require_free
from pycnn.support import InputError, Shape, atomic_write, csv_bytes, visible

WORK = re.compile(r"\.(pyw?|ipynb|zip|rar|7z|tar|tgz)\b", re.IGNORECASE)  # what may hold code


@click.command()
@click.argument("name", type=options.one_of(ASSIGNMENTS))
@options.force
def assignment(name: str, force: bool) -> None:
    """Write NAME.py, a layer, loss or optimizer whose formulas are yours to fill in."""
    path = Path(f"{name}.py")
    require_free([path], force)
    path.write_text(starter(name), "utf-8")
    console.result(f"{name}.py")
    console.note(f"Fill it in, and then run: pycnn check {name}.py --assignment {name}")


@click.command()
@click.argument("target", metavar="[FILE.py[:NAME] | FOLDER]", default="")
@click.option(
    "--shape",
    metavar="HxWxC",
    callback=options.converted(options.sides),
    help="One example's shape. Default: 6x5x4 for a layer, 28x28x1 for a list.",
)
@click.option(
    "--against",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="SOLUTION.py",
    help="Also compare each class's results with those of its namesake in this file.",
)
@click.option(
    "--assignment",
    type=options.one_of(ASSIGNMENTS),
    help="Mark a file that 'pycnn assignment' began, against pycnn's own class.",
)
@click.option("--csv", type=options.PATH, metavar="FILE", help="Write the marks to this table.")
@click.option(
    "--timeout",
    type=float,
    metavar="SECONDS",
    help=f"The time limit for each file that is marked. Default: {marking.TIMEOUT}.",
)
@options.force
@options.as_json
def check(
    target: str,
    shape: Shape | None,
    against: Path | None,
    assignment: str | None,
    csv: Path | None,
    timeout: float | None,
    force: bool,
    as_json: bool,
) -> None:
    """Check layers, losses and trainers: yours, pycnn's, or a folder of students'.

    This runs the code in the files, with all your rights. It is no sandbox.
    """
    if against and not (target and against.suffix == ".py"):
        raise click.UsageError("--against needs a solution in a .py file, and something to mark")
    if assignment and (against or not target):
        raise click.UsageError("--assignment needs something to mark, and no --against")
    folder = target and Path(target).is_dir()
    if target and not (folder or usercode.is_reference(target)):
        raise InputError(f"expected FILE.py, FILE.py:NAME or a folder, found {target!r}")
    if against or assignment or csv or as_json or timeout is not None or folder:
        files = _files_to_mark(target, against, csv) if target else {"pycnn": ""}
        seconds = marking.TIMEOUT if timeout is None else timeout
        options.guard([csv], force)
        passed = _mark(marking.Marker(against, assignment, shape, seconds), files, csv, as_json)
    else:
        passed = _check_here(target, shape)
    if not passed:
        raise SystemExit(1)


def _check_here(target: str, shape: Shape | None) -> bool:
    """In this process, so that the file's own prints and breakpoints work."""
    passed = True
    for item in cases.items_in(target).values():
        for name, case in cases.cases(item, shape):
            try:
                case()
                console.result(f"ok      {name}")
            except CheckError as error:
                passed = False
                console.result(_failure(str(error)))
    return passed


def _files_to_mark(target: str, against: Path | None, csv: Path | None) -> dict[str, str]:
    """A notebook or an archive gets a row that says why it fails; any other file, a note."""
    found = marking.submissions(target, against)
    files = {name: path for name, path in found.items() if WORK.search(Path(name).name)}
    if not files:
        raise InputError(f"{target} holds no Python file to mark")
    for file in files.values():  # a name that is mistyped is an error, not a mark
        Path(usercode.file_of(file) if usercode.is_reference(file) else file).stat()
    if csv:
        csv.parent.stat()
    if others := [name for name in found if name not in files]:
        console.note(visible(f"note: left out, as they are not Python files: {', '.join(others)}"))
    return files


def _mark(marker: marking.Marker, files: dict[str, str], csv: Path | None, as_json: bool) -> bool:
    say, marks = console.note if as_json else console.result, []
    for file, target in files.items():
        for mark in marker.marks(file, target):
            marks.append(mark)
            name = "" if mark.reason.startswith(mark.name) else mark.name  # say it once
            line = visible(": ".join(filter(None, [mark.file, name, mark.reason])))
            say(_failure(line) if mark.reason else f"ok      {line}")
    failed = {mark.file for mark in marks if mark.reason}
    say(f"{len(files) - len(failed)} of {len(files)} files pass")
    if as_json:
        console.result_json([mark._asdict() for mark in marks])
    if csv:
        with atomic_write(csv) as table:
            table.write(csv_bytes([marking.Mark._fields, *marks]))
        say(f"marks: {csv}")
    return not failed


def _failure(text: str) -> str:
    return f"FAILED  {text}".replace(" Likely", "\n        Likely")
