"""The code in the docs runs, page by page, and reaches the scores that they quote.

A Python block that starts with `# NAME.py` is saved as that file. Any other Python block is run.
Each line of a shell block is a command, which must succeed unless its comment starts with
`# fails`. A command that ends in `# about 97%`, `# about 0.95` or `# under 45%` runs exactly as it
is written, and must reach that score. Other commands train on less data.
"""

import io
import re
import shlex
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import pycnn
from pycnn import datasets
from pycnn.checks.assignments import ASSIGNMENTS
from pycnn.datasets.catalog import MNIST
from pycnn.demos import DEMOS
from pycnn.models import usercode
from pycnn.plots.style import Figure
from tests.answers import WITH_IM2COL, answer
from tests.helpers import TESTS, python, why_no_pretrained_net

pytestmark = pytest.mark.usefixtures("blank_curves")

ROOT = TESTS.parent
PAGES = sorted((ROOT / "docs").rglob("*.md"))
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
WITH_CODE = [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))]
LINK = re.compile(r"\]\(([\w./-]*)(?:#([\w-]+))?\)")
QUOTED = re.compile(r"# (about|under) ([\d.]+)(%?)$")
SCORE = re.compile(r"^(?:test \w+: |1 .*?(?=[\d.]+%))([\d.]+)%?(?: of ([\d,]+))?", re.MULTILINE)
NEEDS_RESNET18 = re.compile(r"resnet18|train (photos|cutouts)")
SHORTER = {  # in Python blocks
    "STEPS, RATE, BATCH = 1200,": "STEPS, RATE, BATCH = 120,",
    "digits[:500]": "digits[:60]",
    "limit=10000, epochs=2": "limit=3000, epochs=2",
}


def require_score(out, line):
    """The score is a run's test score, or that of a comparison's first row."""
    relation, quoted, percent = QUOTED.search(line).groups()
    score, examples = SCORE.search(out).groups("1000")
    to_percent = 1 if percent else 100
    found = float(score) * to_percent
    expected = float(quoted) * to_percent
    if relation == "under":
        assert found < expected, line
        return
    # Other machines round differently. That moves a half-trained net's score most, and may
    # change the prediction for one example.
    tolerance = 1 + min(expected, 100 - expected) ** 1.5 / 12  # 2 at 95%, and 13 at 72%
    tolerance += 100 / int(examples.replace(",", ""))
    assert found == pytest.approx(expected, abs=tolerance), line


def run(line, cli):
    program, *words = shlex.split(line, comments=True)
    if words[0] == "demo":  # each is run in tests/demos
        assert words[1] in DEMOS
        return
    if words[0] == "show" and any(Path().glob("runs/*/show")):  # slow, so once for each page
        assert Path(words[1]).exists()
        return
    if words[0] in ("train", "compare") and not QUOTED.search(line):
        is_slow = NEEDS_RESNET18.search(line) and "--net" not in words
        for flag, value in {"--limit": 18 if is_slow else 200, "--epochs": 1}.items():
            if flag in words:
                del words[words.index(flag) : words.index(flag) + 2]
            words += [flag, value]
    status, out, err = python(*words) if program == "python" else cli(*words)
    if "# fails" in line:
        assert status == 1 and "FAILED" in out, (line, out, err)
    else:
        assert status == 0, (line, out, err)
    if QUOTED.search(line):
        require_score(out, line)


def spirals_are_learned_unless_gradients_pile_up(names, printed):
    assert int(re.search(r"(\d+)% correct", printed)[1]) > 95
    assert names["net"].cost(names["x"], names["y"]) > np.log(3)


def fakes_resemble_digits(names, printed):
    """Even a briefly trained generator puts the ink where digits have it."""
    fakes = names["generator"].outputs(np.random.default_rng(0).normal(size=(200, 16)))
    means = [images.mean(axis=0).ravel() for images in (fakes, names["digits"][:1000])]
    assert np.corrcoef(means)[0, 1] > 0.6


def the_students_lenet_learns(names, printed):
    """Lab 4's script, with answers that follow its recipe for im2col, on a tenth of the data."""
    for name, methods in WITH_IM2COL.items():
        Path(f"{name}.py").write_text(answer(name, methods), "utf-8")
    for name in ("conv", "pool"):
        kind = usercode.lookup(f"{name}.py:{ASSIGNMENTS[name].name}")
        assert not any(ASSIGNMENTS[name].mark(kind, (), 0).values())
    script = Path("lenet.py").read_text("utf-8").replace('"mnist")', '"mnist", limit=6000)')
    status, out, err = python("-c", script)
    assert status == 0 and float(SCORE.search(out)[1]) > 85, (out, err)


def autograd_agrees_with_pycnn_and_learns(names, printed):
    loss, dz = pycnn.Softmax().loss(np.array([[2.0, 1, -1]]), np.array([1]))
    assert [z.grad for z in names["logits"]] == pytest.approx(dz[0])
    assert names["loss"].number == pytest.approx(loss[0])
    assert printed.split()[-10::3] == ["same", "different", "different", "same"]


LESSONS = {
    "04-convolution": the_students_lenet_learns,
    "11-autograd": autograd_agrees_with_pycnn_and_learns,
    "02-loss": spirals_are_learned_unless_gradients_pile_up,
    "10-making-images": fakes_resemble_digits,
}


@pytest.fixture
def quicker(mnist, monkeypatch):
    """No figure is drawn, and MNIST is read once and has a fifth of its test images."""
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)
    test = mnist.test.take(np.arange(0, len(mnist.test), 5))
    read_path = datasets.read_path

    def read(path, reading):
        return replace(mnist, test=test) if path == MNIST else read_path(path, reading)

    monkeypatch.setattr(datasets, "read_path", read)
    pycnn.set_threads(1)  # other tests run beside this one


@pytest.mark.parametrize("page", WITH_CODE, ids=lambda page: page.stem)
def test_a_pages_code_runs(page, cli, quicker):
    text = page.read_text("utf-8")
    names = {}
    printed = io.StringIO()
    for long, short in SHORTER.items():
        text = text.replace(long, short)
    for language, code in BLOCK.findall(text):
        if file := re.match(r"# (\w+\.py)\n", code):
            compile(code, file[1], "exec")
            Path(file[1]).write_text(code, "utf-8")
            continue
        if NEEDS_RESNET18.search(code) and (reason := why_no_pretrained_net()):
            pytest.skip(f"the page ran up to its first use of ResNet-18: {reason}")
        if "import onnxruntime" in code:
            pytest.importorskip("onnxruntime")
        if language == "python":
            with redirect_stdout(printed):
                exec(code, names)
        else:
            for line in code.splitlines():
                run(line, cli)
    if page.stem in LESSONS:
        LESSONS[page.stem](names, printed.getvalue())


def anchors_of(page):
    """The anchors that GitHub gives to a page's headings."""
    prose = BLOCK.sub("", page.read_text("utf-8"))
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *PAGES], ids=lambda page: page.stem)
def test_a_pages_links_lead_somewhere(page):
    for path, anchor in LINK.findall(page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"
