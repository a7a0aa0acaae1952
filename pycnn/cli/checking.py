"""The commands that check layers, losses and trainers, and set and mark assignments."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import click

from pycnn.checks import CheckError, marking, submission
from pycnn.checks.assignments import ASSIGNMENTS
from pycnn.checks.solution import PARTS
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
@options.file("--csv", "Write each class's result and its reason to this table.")
@options.file("--grades", "Write each student's points to this table, for a gradebook.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Of the random cases. Default: 0.")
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
    grades: Path | None,
    seed: int,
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
    if (grades or seed) and not (against or assignment):
        raise click.UsageError("--grades and --seed need --assignment or --against")
    is_folder = bool(target) and Path(target).is_dir()
    if target and not (is_folder or usercode.is_reference(target)):
        raise InputError(f"expected FILE.py, FILE.py:NAME or a folder, found {target!r}")
    if is_folder or against or assignment or csv or as_json or timeout is not None:
        handed_in = _handed_in(Path(target), against) if target else {"": {"pycnn": ""}}
        for table in filter(None, [csv, grades]):
            table.parent.stat()  # a missing folder is reported now, and not after the marking
        options.guard([csv, grades], force)
        seconds = marking.TIMEOUT if timeout is None else timeout
        marks = marking.mark(handed_in, against, assignment, shape or (), seed, seconds)
        passed = _show(marks, csv, grades)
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


def _handed_in(target: Path, solution: Path | None) -> dict[str, dict[str, str]]:
    """By student, the files that may hold code. Each file or folder in `target` is a student's."""
    if not target.is_dir():
        file = usercode.file_of(str(target))
        Path(file).stat()  # a name that is mistyped is an error, not a mark
        return {Path(file).stem: {file: str(target.absolute())}}
    students = defaultdict[str, dict[str, str]](dict)
    others = []
    for path in sorted(target.rglob("*"), key=Path.as_posix):
        name = path.relative_to(target).as_posix()
        folder, slash, _ = name.partition("/")
        if re.search(HIDDEN, name) or (solution and path.resolve() == solution):
            continue
        if path.is_dir():
            students.setdefault(folder, {})
        elif re.search(MAY_HOLD_CODE, path.name):
            students[folder if slash else path.stem][name] = str(path.absolute())
        else:
            others.append(name)
    if not any(students.values()):
        raise InputError(f"{target} holds no Python file to mark")
    if others:
        console.note(visible(f"note: left out, as they are not Python files: {', '.join(others)}"))
    return students


def _show(marks: Iterable[marking.Mark], csv: Path | None, grades: Path | None) -> bool:
    """Print each mark as it comes, and then write the tables. Returns whether all files passed."""
    rows = []
    by_student = defaultdict[str, list[marking.Mark]](list)
    for mark in marks:
        student, file, name, failures, _ = mark
        by_student[student].append(mark)
        reason = next(filter(None, failures.values()), "")[:1000]
        result = "fail" if reason else "pass"
        rows.append({"file": file, "name": name, "result": result, "reason": reason})
        label = "" if reason.startswith(name) else name  # say the name once
        line = visible(": ".join(filter(None, [file, label, reason])))
        console.result(_failure(line) if reason else f"ok      {line}")
    files = {row["file"] for row in rows}
    failed = {row["file"] for row in rows if row["reason"]}
    console.result(f"{len(files - failed)} of {len(files)} files pass", or_json=rows)
    if csv:
        console.write_table(csv, rows)
        console.result(f"marks: {csv}")
    if grades:
        console.write_table(grades, [_grade(*item) for item in by_student.items()])
        console.result(f"grades: {grades}")
    return not failed


def _grade(student: str, marks: list[marking.Mark]) -> dict[str, object]:
    """A student's row. If several files have an answer, the best for each class counts."""
    best = defaultdict[str, Counter[str]](Counter)
    for _, _, name, failures, is_required in marks:
        points = Counter[str]()
        for part in PARTS:
            if is_required and not failures[part]:
                points[part.split()[-1]] += PARTS[part]
        best[name] = max(best[name], points, key=Counter.total)
    files = sorted({mark.file for mark in marks})
    if len(files) > 1:
        console.notes(visible(f"{student} has {', '.join(files)}; the best answers count"))
    points = sum(best.values(), Counter())
    columns = {name: points[name] for name in ("forward", "backward", "options")}
    return {"student": student, **columns, "total": points.total()}


def _failure(text: str) -> str:
    return f"FAILED  {text}".replace(" Hint:", "\n        Hint:")
