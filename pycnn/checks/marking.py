"""Marking many files, each in a process of its own, so that whatever one does fails it alone.

This guards against accidents. It is no sandbox: the code can do all that its user can.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pycnn.checks.assignments import ASSIGNMENTS
from pycnn.models import usercode
from pycnn.support import InputError, Shape, require_number

TIMEOUT = 30  # seconds for one file


class Mark(NamedTuple):
    """One row of the table. A file that could not be run has no name unless a solution gives it."""

    file: str
    name: str
    result: str  # "pass" or "fail"
    reason: str


def submissions(target: str, solution: Path | None) -> dict[str, str]:
    """By name: the files in a folder at any depth, but for the solution; or the target alone."""
    if not (folder := Path(target)).is_dir():
        return {usercode.file_of(target): target}
    found = {}
    for path in folder.rglob("*"):
        name = path.relative_to(folder)
        hidden = any(part.startswith((".", "__")) for part in name.parts)  # as __MACOSX is
        if path.is_file() and not hidden and not (solution and path.samefile(solution)):
            found[name.as_posix()] = str(path)
    return dict(sorted(found.items()))


@dataclass
class Marker:
    """Marks files, by the checks alone, as an assignment, or against a solution that passes."""

    solution: Path | None = None
    assignment: str | None = None
    shape: Shape | None = None
    timeout: float = TIMEOUT

    def __post_init__(self) -> None:
        require_number("timeout", self.timeout, positive=True, at_most=86_400)
        self.required = [ASSIGNMENTS[self.assignment].name] if self.assignment else []  # classes
        if self.solution:
            for _, name, result, reason in self.marks("", str(self.solution)):
                if result == "fail":
                    raise InputError(f"the solution {self.solution} fails its own checks: {reason}")
                self.required.append(name)

    def marks(self, file: str, target: str) -> Iterator[Mark]:
        """A mark for each class of FILE.py, or for FILE.py:NAME."""
        if target and not usercode.is_reference(target):
            yield Mark(file, "", "fail", "left out: only a file whose name ends in .py is marked")
            return
        reasons, ending = self._run_worker(target)
        if not reasons or "" in reasons:  # the file itself did not run
            hint = "; keep training and the like under: if __name__ == '__main__'"
            reason = reasons.get("") or f"{ending} while the file was loading{hint}"
            chosen = target[len(usercode.file_of(target)) + 1 :]
            reasons = dict.fromkeys([chosen] if chosen else self.required or [""], reason)
        unfinished = [name for name, found in reasons.items() if found is None]
        for name, found in reasons.items():
            if found is None:
                found = ending if name == unfinished[0] else f"not reached: see {unfinished[0]}"
            yield Mark(file, name, "fail" if found else "pass", found)

    def _run_worker(self, target: str) -> tuple[dict[str, str | None], str]:
        """The lines that worker.py wrote, and how it ended if it left some unwritten."""
        paths = os.pathsep.join(str(Path(path).absolute()) for path in sys.path)
        # An empty working folder takes the files that the code writes, and no window opens.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            (report := Path(folder, ".report")).touch()
            job = {
                "target": target and str(Path(target).absolute()),
                "solution": self.solution and str(self.solution.absolute()),
                "assignment": self.assignment,
                "sides": self.shape,
            }
            arguments = [json.dumps(job), str(report), str(self.timeout)]
            process = subprocess.Popen(
                [sys.executable, "-B", "-P", "-m", "pycnn.checks.worker", *arguments],
                cwd=folder,
                env=os.environ | {"PYTHONPATH": paths, "MPLBACKEND": "agg", "PYTHONUTF8": "1"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            try:
                ending = f"it exited or crashed (status {process.wait(self.timeout)})"
            except subprocess.TimeoutExpired:
                ending = f"it ran past the time limit of {self.timeout:g} seconds"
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
