"""Marking each file in a process of its own, so that whatever one file does fails that file alone.

This guards against accidents. It is no sandbox: the code can do all that its user can.

The worker process runs this module. It writes its report as it goes, in lines of JSON, so that the
marks before a crash survive. A line is [name, failures], in which the failures are null until that
class is checked. The name "" stands for a file that could not be loaded.
"""

import faulthandler
import json
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pycnn.checks import CheckError, describe
from pycnn.checks.assignments import ASSIGNMENTS
from pycnn.checks.solution import PARTS, Failures, failures_against
from pycnn.checks.submission import (
    check,
    classes_of,
    examples_in,
    items_in,
    with_shapes,
)
from pycnn.models import usercode
from pycnn.support import InputError, Shape, require_number
from pycnn.trainers import Trainer

TIMEOUT = 30  # seconds for one file


class Mark(NamedTuple):
    """The result for one class in one file."""

    student: str
    file: str
    name: str
    failures: Failures
    is_required: bool  # whether the assignment or the solution has this class


def mark(
    handed_in: dict[str, dict[str, str]],
    solution: Path | None,
    assignment: str | None,
    shape: Shape,
    seed: int,
    timeout: float,
) -> Iterator[Mark]:
    """Mark each class of each file: as an assignment, against a solution, or by the checks alone.

    For each student, `handed_in` maps a file's name to an absolute FILE.py or FILE.py:NAME.
    """
    require_number("timeout", timeout, positive=True, at_most=86_400)
    required = [ASSIGNMENTS[assignment].name] if assignment else []  # classes of every file

    def failures_in(target: str) -> dict[str, Failures]:
        if target and not usercode.is_reference(target):
            return {"": _for_each_part("left out: only a file whose name ends in .py is marked")}
        report, ending = _run_worker(target, (required, solution, assignment, shape, seed), timeout)
        if not report or "" in report:
            failures = report.get("") or _for_each_part(
                f"{ending} while the file was loading; "
                "keep training and the like under: if __name__ == '__main__'"
            )
            return dict.fromkeys(required or [""], failures)
        unfinished = [name for name in report if report[name] is None]
        for name in unfinished:
            is_first = name == unfinished[0]
            report[name] = _for_each_part(
                ending if is_first else f"not reached: see {unfinished[0]}"
            )
        return report

    if solution:
        for name, failures in failures_in(str(solution)).items():
            if failures["forward"]:
                raise InputError(
                    f"the solution {solution} fails its own checks: {failures['forward']}"
                )
            required.append(name)
    for student, files in handed_in.items():
        if required and not files:
            yield Mark(student, student, "", _for_each_part("nothing was handed in"), False)
        for file in _answers(files, required):
            for name, failures in failures_in(files[file]).items():
                yield Mark(student, file, name, failures, name in required)


def _answers(files: dict[str, str], required: list[str]) -> list[str]:
    """Those of one student's files that define a required class; or, if none does, the first."""
    if not required or len(files) < 2:
        return list(files)
    pattern = rf"\bclass +({'|'.join(required)})\b".encode()
    defining = [file for file in files if re.search(pattern, Path(files[file]).read_bytes())]
    return defining or [min(files)]


def _for_each_part(reason: str) -> Failures:
    return dict.fromkeys(PARTS, reason)


def _run_worker(target: str, job: object, timeout: float) -> tuple[dict[str, Any], str]:
    """The worker's report, and how the worker ended, in case the report is unfinished."""
    paths = os.pathsep.join(map(os.path.abspath, sys.path))
    # The code runs from a copy, in a folder that takes whatever it writes. No window opens.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        if target:
            neighbours = Path(usercode.file_of(target)).parent  # which it may import
            for file in neighbours.glob("*.[pP][yY]"):
                with suppress(OSError):
                    shutil.copy(file, folder)
            target = str(Path(folder, Path(target).name))
        report = Path(folder, ".report")
        report.touch()
        process = subprocess.Popen(
            [sys.executable, "-B", "-P", "-m", __name__],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": paths, "MPLBACKEND": "agg", "PYTHONUTF8": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            process.communicate(pickle.dumps((target, job, report, timeout)), timeout)
            ending = f"it exited or crashed (status {process.returncode})"
        except subprocess.TimeoutExpired:
            ending = f"it ran past the time limit of {timeout:g} seconds"
        finally:
            _end_with_its_children(process)
        return dict(map(json.loads, report.read_bytes().splitlines())), ending


def _end_with_its_children(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):  # none of them is left
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()


def _work() -> None:
    """The worker process: check one file, and write the report."""
    target, job, report, timeout = pickle.load(sys.stdin.buffer)
    required, solution, assignment, shape, seed = job
    faulthandler.dump_traceback_later(timeout + 5, exit=True)  # in case the parent is killed

    def write(name: str, failures: Failures | None) -> None:
        with report.open("a") as lines:
            print(json.dumps([name, failures]), file=lines)

    try:
        examples = examples_in(solution) if solution else {}
        if required:
            file = usercode.file_of(target)
            further = items_in(file) if solution else {}
            names = [*required, *further] if target == file else [target.rpartition(":")[2]]
            items = {name: classes_of(file).get(name) for name in names}
        else:
            items = items_in(target)
    except BaseException as error:  # SystemExit too
        return write("", _for_each_part(describe(error)))
    for name in items:
        write(name, None)
    for name, item in items.items():
        try:
            if item is None:
                raise CheckError(f"the file has no layer, loss or trainer of its own called {name}")
            if assignment:
                write(name, ASSIGNMENTS[assignment].mark(item, shape, seed))
            elif required and name in examples:
                write(name, failures_against(item, examples[name], shape, seed))
            else:  # the solution itself gets the gradient check, on each of its examples
                for each in examples.get(name, [item]):
                    for case in with_shapes(item if isinstance(each, Trainer) else each, shape):
                        check(*case)
                write(name, _for_each_part(""))
        except BaseException as error:
            write(name, _for_each_part(describe(error)))


if __name__ == "__main__":
    _work()
    os._exit(0)  # without waiting for any thread that the file started
