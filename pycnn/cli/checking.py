"""The commands that check layers, losses and trainers, and set and mark assignments."""

import re
from pathlib import Path

import click

from pycnn.checks import CheckError, marking, submission
from pycnn.checks.assignments import ASSIGNMENTS
from pycnn.cli import console, options
from pycnn.models import usercode
from pycnn.runs.outputs import require_free
from pycnn.support import InputError, Shape, visible

MAY_HOLD_CODE = r"(?i)\.(pyw?|ipynb|zip|rar|7z|tar|tgz)\b"
HIDDEN = r"(^|/)(\.|__)"  # a file or a folder such as .git or __MACOSX


@click.command()
@click.argument("name", type=options.one_of(ASSIGNMENTS))
@options.force
def assignment(name: str, force: bool) -> None:
    """Write NAME.py, a layer, loss or optimizer whose formulas are yours to fill in."""
    path = Path(f"{name}.py")
    require_free([path], force)
    command = f"pycnn check {path} --assignment {name}"
    path.write_text(ASSIGNMENTS[name].starter(command), "utf-8")
    console.result(path.name)
    console.note(f"Fill it in, and then run: {command}")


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
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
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
    is_folder = bool(target) and Path(target).is_dir()
    if target and not (is_folder or usercode.is_reference(target)):
        raise InputError(f"expected FILE.py, FILE.py:NAME or a folder, found {target!r}")
    if is_folder or against or assignment or csv or as_json or timeout is not None:
        files = _files_to_mark(Path(target), against) if target else {"pycnn": ""}
        if csv:
            csv.parent.stat()  # a missing folder is reported now, and not after the marking
        options.guard([csv], force)
        seconds = marking.TIMEOUT if timeout is None else timeout
        marks = marking.mark(files, against, assignment, shape or (), seconds)
        passed = _show(marks, csv, as_json)
    else:
        passed = _check_here(target, shape or ())
    if not passed:
        raise SystemExit(1)


def _check_here(target: str, shape: Shape) -> bool:
    """Check in this process, so that the file's own prints and breakpoints work."""
    passed = True
    for item in submission.items_in(target).values():
        for case in submission.with_shapes(item, shape):
            try:
                console.result(f"ok      {submission.check(*case)}")
            except CheckError as error:
                passed = False
                console.result(_failure(str(error)))
    return passed


def _files_to_mark(target: Path, solution: Path | None) -> dict[str, str]:
    """By name: the target, or each file in that folder, at any depth, that may hold code."""
    if not target.is_dir():
        file = usercode.file_of(str(target))
        Path(file).stat()  # a name that is mistyped is an error, not a mark
        return {file: str(target.absolute())}
    files = {}
    others = []
    for path in sorted(target.rglob("*"), key=Path.as_posix):
        name = path.relative_to(target).as_posix()
        if not path.is_file() or re.search(HIDDEN, name) or (solution and path.samefile(solution)):
            continue
        if re.search(MAY_HOLD_CODE, path.name):
            files[name] = str(path.absolute())
        else:
            others.append(name)
    if not files:
        raise InputError(f"{target} holds no Python file to mark")
    if others:
        console.note(visible(f"note: left out, as they are not Python files: {', '.join(others)}"))
    return files


def _show(marks: marking.Marks, csv: Path | None, as_json: bool) -> bool:
    """Print each mark as it comes, and then write the table. Returns whether all files passed."""
    rows = []
    for file, name, reason in marks:
        result = "fail" if reason else "pass"
        rows.append({"file": file, "name": name, "result": result, "reason": reason})
        label = "" if reason.startswith(name) else name  # say the name once
        line = visible(": ".join(filter(None, [file, label, reason])))
        console.result(_failure(line) if reason else f"ok      {line}")
    files = {row["file"] for row in rows}
    failed = {row["file"] for row in rows if row["reason"]}
    console.result(f"{len(files - failed)} of {len(files)} files pass")
    if as_json:
        console.result_json(rows)
    if csv:
        console.write_table(csv, rows)
        console.result(f"marks: {csv}")
    return not failed


def _failure(text: str) -> str:
    return f"FAILED  {text}".replace(" Likely", "\n        Likely")
