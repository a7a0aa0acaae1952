"""Marking each file in a process of its own, so that whatever one file does fails that file alone.

This guards against accidents. It is no sandbox: the code can do all that its user can.

The worker process runs this module. It writes its report as it goes, in lines of JSON, so that the
marks before a crash survive. A line is [name, reason]. The reason is null until that class is
checked, and empty if it passes. The name "" stands for a file that could not be loaded.
"""

import faulthandler
import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pycnn.checks import CheckError, describe
from pycnn.checks.assignments import ASSIGNMENTS
from pycnn.checks.solution import check_against
from pycnn.checks.submission import (
    check,
    classes_of,
    examples_in,
    items_in,
    with_shapes,
)
from pycnn.models import usercode
from pycnn.support import InputError, Shape, require_number

TIMEOUT = 30  # seconds for one file

Marks = Iterator[tuple[str, str, str]]  # a file, a class, and why that fails, or "" if it passes


def mark(
    files: dict[str, str],
    solution: Path | None,
    assignment: str | None,
    shape: Shape,
    timeout: float,
) -> Marks:
    """Mark each class of each file: as an assignment, against a solution, or by the checks alone.

    `files` maps the name to show to its target, an absolute FILE.py or FILE.py:NAME.
    """
    require_number("timeout", timeout, positive=True, at_most=86_400)
    required = [ASSIGNMENTS[assignment].name] if assignment else []  # classes of every file

    def reasons_for(target: str) -> dict[str, str]:
        if target and not usercode.is_reference(target):
            return {"": "left out: only a file whose name ends in .py is marked"}
        reasons, ending = _run_worker((target, required, solution, assignment, shape), timeout)
        if not reasons or "" in reasons:
            reason = reasons.get(
                "",
                f"{ending} while the file was loading; "
                "keep training and the like under: if __name__ == '__main__'",
            )
            return dict.fromkeys(required or [""], reason)
        unfinished = [name for name in reasons if reasons[name] is None]
        for name in unfinished:
            reasons[name] = ending if name == unfinished[0] else f"not reached: see {unfinished[0]}"
        return reasons

    if solution:
        for name, reason in reasons_for(str(solution)).items():
            if reason:
                raise InputError(f"the solution {solution} fails its own checks: {reason}")
            required.append(name)
    for file, target in files.items():
        for name, reason in reasons_for(target).items():
            yield file, name, reason[:1000]


def _run_worker(job: object, timeout: float) -> tuple[dict[str, Any], str]:
    """The worker's report, and how the worker ended, in case the report is unfinished."""
    paths = os.pathsep.join(map(os.path.abspath, sys.path))
    # An empty working folder takes the files that the code writes, and no window opens.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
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
            process.communicate(pickle.dumps((job, report, timeout)), timeout)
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
    (target, required, solution, assignment, shape), report, timeout = pickle.load(sys.stdin.buffer)
    faulthandler.dump_traceback_later(timeout + 5, exit=True)  # in case the parent is killed

    def write(name: str, reason: str | None) -> None:
        with report.open("a") as lines:
            print(json.dumps([name, reason]), file=lines)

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
        return write("", describe(error))
    for name in items:
        write(name, None)
    for name, item in items.items():
        try:
            if item is None:
                raise CheckError(f"the file has no layer, loss or trainer of its own called {name}")
            if assignment:
                ASSIGNMENTS[assignment].mark(item, shape)
            elif name in examples:
                check_against(item, examples[name], shape)
            else:
                for case in with_shapes(item, shape):
                    check(*case)
            write(name, "")
        except BaseException as error:
            write(name, describe(error))


if __name__ == "__main__":
    _work()
    os._exit(0)  # without waiting for any thread that the file started
