import contextlib
import csv
import ctypes
import json
import os
import re
import select
import socket
from pathlib import Path

import pytest

from pycnn.layers import LAYERS
from pycnn.losses import LOSSES
from pycnn.trainers import TRAINERS
from tests.helpers import OWN

WITH_A_BASE = """
from pycnn import Layer

class Linear(Layer):
    def forward(self, x, ctx):
        return self.factor * x, lambda dy: (self.factor * dy, [])

class Times(Linear):
    def __init__(self, factor):
        self.factor = factor
"""

EVEN_SIDES = """
from pycnn import Layer

class Shrink(Layer):
    def forward(self, x, ctx):
        N, H, W, C = x.shape
        return FORMULA, lambda dy: (dy.repeat(2, 1).repeat(2, 2), [])
"""


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, "utf-8")


def reasons(outcome):
    return {(row["file"], row["name"]): row["reason"] for row in json.loads(outcome.out)}


def test_none_of_our_own_classes_is_left_out(cli):
    status, out, _ = cli("check")
    assert status == 0 and "bias=False" in out
    assert set(re.findall(r"ok +(\w+)", out)) == {k.__name__ for k in LAYERS + LOSSES + TRAINERS}


def test_a_file_a_class_and_a_list(cli):
    write("own.py", OWN)
    found = [cli("check", f"own.py{name}").out.count("ok  ") for name in ("", ":Half", ":net")]
    assert found == [2, 1, 2]
    write("bad.py", OWN.replace("dy / 2", "dy / 2.02"))
    status, out, _ = cli("check", "bad.py:Half")
    assert status == 1 and "dx[" in out and "0.990099 times" in out and "--shape" not in out
    assert "FAILED  in Residual, Half(): dx[" in cli("check", "bad.py:nested", "--shape", 3).out


def test_a_class_that_needs_arguments_and_its_helper_base(cli):
    write("own.py", WITH_A_BASE)
    assert "example = Times(...)" in cli("check", "own.py").err
    write("own.py", WITH_A_BASE + "example = Times(3)")
    assert cli("check", "own.py")[:2] == (0, "ok      Times() on (6, 5, 4)\n")


@pytest.mark.parametrize(
    "formula",
    [
        "x.reshape(N, H // 2, 2, W // 2, 2, C).sum((2, 4))",
        "sum(x[:, i : H - 1 + i : 2, j : W - 1 + j : 2] for i in (0, 1) for j in (0, 1))",
    ],
)
def test_a_layer_that_needs_even_sides_is_told_of_shape(cli, formula):
    write("own.py", EVEN_SIDES.replace("FORMULA", formula))
    status, out, _ = cli("check", "own.py")
    assert status == 1 and "--shape 8x8x4" in out
    assert cli("check", "own.py", "--shape", "8x8x4").status == 0


def test_a_folder_against_a_solution(cli):
    write("in/solution.py", WITH_A_BASE + "examples = [Times(2), Times(3)]")
    write("in/Zoë K/my work.py", WITH_A_BASE + "print('x' * 10**6); open('litter', 'w')")
    write("in/=wrong.py", WITH_A_BASE.replace("= factor", "= 2"))
    write("in/other.py", OWN)
    write("in/syntax.py", "def (")
    write("in/exits.py", "import os; os._exit(0)")
    write("in/asks.py", WITH_A_BASE.replace("= factor", "= input()"))
    for name in ("dan.py.txt", "eve.ipynb", "essay.pdf"):
        write(f"in/{name}", "")
    write("in/__MACOSX/._other.py", "\0")
    outcome = cli("check", "in", "--against", "in/solution.py", "--csv", "marks.csv", "--json")
    expected = {
        ("=wrong.py", "Times"): "in the solution",
        ("Zoë K/my work.py", "Times"): "^$",
        ("asks.py", "Times"): r"EOFError.*asks.py, line 10",
        ("dan.py.txt", ""): "left out",
        ("eve.ipynb", ""): "left out",
        ("exits.py", "Times"): r"exited.*status 0",
        ("other.py", "Times"): "has no .* Times",
        ("other.py", "Half"): "^$",
        ("other.py", "Plain"): "^$",
        ("syntax.py", "Times"): "SyntaxError.*line 1",
    }
    found = reasons(outcome)
    assert outcome.status == 1 and list(found) == list(expected)
    assert all(re.search(expected[key], found[key]) for key in expected), found
    assert "left out, as they are not Python files: essay.pdf" in outcome.err
    header, *rows = csv.reader(Path("marks.csv").read_text("utf-8-sig").splitlines())
    assert header == ["file", "name", "result", "reason"] and rows[0][0] == "'=wrong.py"
    assert [row[2] for row in rows] == ["fail" if text else "pass" for text in found.values()]
    assert not list(Path().rglob("litter")) and not list(Path().rglob("__pycache__"))


def test_a_crash_keeps_the_marks_before_it(cli):
    later = "class Second(Half): pass\nclass Third(Half): pass"
    write("own.py", OWN.replace("p[j] -=", "import os; os._exit(3); p[j] -=") + later)
    found = reasons(cli("check", "own.py", "--json"))
    assert found["own.py", "Half"] == "" and "status 3" in found["own.py", "Plain"]
    assert found["own.py", "Second"] == found["own.py", "Third"] == "not reached: see Plain"


@pytest.mark.skipif(
    os.name == "nt" and hasattr(ctypes.cdll.ntdll, "wine_get_version"),
    reason="Wine's taskkill lacks /T, which ends a process's children",
)
def test_an_endless_file_is_ended_with_the_process_that_it_started(cli):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        child = f"import socket; socket.create_connection({server.getsockname()}).recv(1)"
        write(
            "own.py", f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', {child!r}])"
        )
        for seconds in (2, 20):  # the longer one only if the machine is too busy to get that far
            status, out, _ = cli("check", "own.py", "--timeout", seconds)
            assert status == 1 and f"time limit of {seconds} seconds" in out
            if select.select([server], [], [], 0)[0]:
                break
        with server.accept()[0] as connection, contextlib.suppress(ConnectionResetError):
            connection.settimeout(30)
            assert connection.recv(1) == b""  # the other end has gone


def test_what_is_refused_before_any_marking(cli):
    write("in/own.py", OWN)
    write("bad.py", OWN.replace("dy / 2", "dy"))
    Path("empty").mkdir()
    for args, message in [
        (["in", "--against", "bad.py"], "bad.py fails its own checks: Half(): dx["),
        (["in", "--csv", "in/own.py"], "exists already"),
        (["in", "--against", "bad.py", "--csv", "bad.py"], "exists already"),
        (["in", "--csv", "nowhere/marks.csv"], "nowhere"),
        (["in", "--timeout", 0], "timeout must be"),
        (["missing.py", "--json"], "missing.py"),
        (["empty"], "no Python file"),
    ]:
        status, out, err = cli("check", *args)
        assert (status, out) == (1, "") and message in err
    assert Path("in/own.py").read_text("utf-8") == OWN
