"""Each starter is filled in here in a style unlike pycnn's, and then spoiled in the usual ways."""

import inspect
import json
import re
from pathlib import Path

import pytest

import pycnn
from pycnn.checks.assignments import ASSIGNMENTS
from pycnn.models import usercode
from tests.answers import RIGHT

# The assignment, what is replaced, by what, which passes fail ("o": only with options), and why.
MISTAKES = [
    ("softmax", " - scores.max(axis=1, keepdims=True)", "", "fb", "size 1,000"),
    ("softmax", "max(axis=1, keepdims=True)", "max()", "fb", "size 1,000"),
    ("softmax", "e.sum(axis=1, keepdims=True)", "e.sum()", "fb", "losses["),
    ("softmax", "e.sum(axis=1,", "e.sum(axis=int(len(e) != len(e.T)),", "fb", "losses["),
    ("softmax", "p - hot", "p", "b", "dscores["),
    ("softmax", "p - hot", "(p - hot) / len(y)", "b", "times the right ones"),
    ("softmax", "[hot == 1])", "[hot == 1] + 1e-12)", "f", "losses["),
    ("dropout", "(dy * mask", "(dy * mask * (x != 0)", "b", "dx["),
    ("momentum", "self.settings[i]", "self.settings[0]", "b", "step 1"),
    ("dense", " + b", "", "f", "y["),
    ("dense", "->ui", "->iu", "b", "has shape"),
    ("dense", "dy.sum(0)", "dy.mean(0)", "b", "dbiases["),
    ("dense", ".reshape(x.shape)", "", "b", "dx has shape"),
    ("conv", "* w[f])", "* w[f, ::-1, ::-1])", "f", "y["),
    ("conv", "left + k] += dy", "left + k] = dy", "b", "dx["),
    ("conv", "left = r * s, c * s", "left = r, c", "o", "stride="),
    ("conv", "p : p + x.shape[1], p : p + x.shape[2]", ": x.shape[1], : x.shape[2]", "o", "pad="),
    ("conv", "p : p + x.shape[1]", "(p and s) : (p and s) + x.shape[1]", "o", "pad="),
    ("conv", "+ 1 for side in big.shape", "+ 1 + p for side in x.shape", "o", "pad="),
    ("conv", "if self.bias else y", "if True else y", "o", "bias=False"),
    ("pool", "-np.inf", "0", "o", "pad="),
    ("pool", "-np.inf", "-99", "o", "size 1,000"),
    ("pool", "+= dy", "= dy", "o", "stride="),
    ("pool", " / wins.sum((1, 2), keepdims=True)", "", "b", "all inputs tie"),
    ("dropout", " / keep", "", "f", "times the solution's"),
    ("dropout", "1 - self.rate", "self.rate", "o", "rate="),
    ("dropout", "if ctx.training", "if True", "fb", "outside training"),
    ("dropout", "x.shape[::-1]).T", ")", "f", "a draw of their own"),
    ("dropout", "x.shape[::-1]).T", "x.shape[1:])", "f", "a draw of their own"),
    ("dropout", "ctx.rng", "np.random", "b", "ctx.rng"),
    ("dropout", "ctx.rng", "np.random.default_rng(0)", "f", "ctx.rng"),
    ("dropout", "(dy * mask", "(dy", "b", "dx["),
    ("batchnorm", "if learns:\n                dx", "if False:\n                dx", "b", "dx["),
    ("batchnorm", "dy * gamma", "dy", "b", "dx["),
    ("batchnorm", "var * n / (n - 1)", "var", "f", "variance["),
    ("batchnorm", "self.momentum *", "(1 - self.momentum) *", "f", "mean["),
    ("batchnorm", " + self.eps", "", "fb", "y["),
    ("batchnorm", "self.eps", "1e-5", "o", "eps="),
    ("batchnorm", " and not self.fixed_statistics", "", "o", "fixed_statistics=True"),
    ("momentum", "-=", "+=", "fb", "all -1 times"),
    ("momentum", "velocity[j] = ", "velocity = ", "b", "step 2"),
    ("momentum", "s.momentum", "0.9", "o", "momentum="),
    ("momentum", "s.momentum", "self.momentum", "b", "self.settings[i]"),
    ("adam", "**self.t", "**1e9", "fb", "step 1"),
    ("adam", "(v_hat) + s.eps", "(v_hat + s.eps)", "fb", "step 1"),
    ("adam", "m[j] = ", "m = ", "b", "step 2"),
    ("adam", "        p[j] -=", "        m[j] = m_hat\n        p[j] -=", "b", "step 2"),
    ("adam", "s.beta2", "0.999", "o", "beta2="),
]  # fmt: skip
PASSES = dict.fromkeys(["forward", "forward options", "backward", "backward options"], "")


def filled_in(cli, name, methods):
    """The starter's class, with these methods."""
    file, kind = Path(f"{name}.py"), ASSIGNMENTS[name].name
    assert cli("assignment", name).out == f"{file}\n"
    more = f"\nimport pycnn\nclass {kind}({kind}):{methods}"
    file.write_text(file.read_text("utf-8") + more, "utf-8")
    return usercode.lookup(f"{file}:{kind}")


def reason_for_failing(name, kind):
    try:
        return ASSIGNMENTS[name].mark(kind, (), 0)["forward"]
    except pycnn.CheckError as error:
        return str(error)


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_a_starter_has_the_formulas_and_says_what_to_write(name, cli):
    assert re.search(
        r"write (forward|loss|update)", reason_for_failing(name, filled_in(cli, name, " pass"))
    )
    text = Path(f"{name}.py").read_text("utf-8")
    ours = getattr(pycnn, ASSIGNMENTS[name].name)
    assert all(line.strip() in text for line in ours.__doc__.splitlines())


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_a_starter_has_the_options_and_defaults_of_pycnns_class(name, cli):
    def defaults(kind):
        return [(p.name, p.default) for p in inspect.signature(kind).parameters.values()]

    ours = getattr(pycnn, ASSIGNMENTS[name].name)
    assert defaults(filled_in(cli, name, " pass")) == defaults(ours)


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_a_right_solution_in_another_style_passes(name, cli):
    assert ASSIGNMENTS[name].mark(filled_in(cli, name, RIGHT[name]), (), 0) == PASSES


def test_adams_eps_may_also_stand_where_the_starter_has_it(cli):
    methods = RIGHT["adam"].replace("+ s.eps", "+ s.eps / np.sqrt(1 - s.beta2**self.t)")
    assert ASSIGNMENTS["adam"].mark(filled_in(cli, "adam", methods), (), 0) == PASSES


def test_batchnorm_may_use_numpys_own_mean_and_variance(cli):
    old = "ctx.mean(x), ctx.mean(x**2) - ctx.mean(x) ** 2"
    methods = RIGHT["batchnorm"].replace(old, "x.reshape(n, -1).mean(0), x.reshape(n, -1).var(0)")
    kind = filled_in(cli, "batchnorm", methods)
    assert "ctx.mean(x)," not in methods and ASSIGNMENTS["batchnorm"].mark(kind, (), 0) == PASSES
    pycnn.check_layer(kind(), (3, 2, 4))


@pytest.mark.parametrize(("name", "old", "new", "parts", "words"), MISTAKES)
def test_a_mistake_loses_the_points_of_its_parts(name, old, new, parts, words, cli):
    assert old in RIGHT[name]
    failures = ASSIGNMENTS[name].mark(filled_in(cli, name, RIGHT[name].replace(old, new)), (), 0)
    failed = "".join(part[0] for part in ("forward", "backward") if failures[part])
    assert (failed or "o") == parts, failures
    assert words in next(filter(None, failures.values())) and " 1 times" not in str(failures)


def test_another_seed_draws_other_cases(cli):
    kind = filled_in(cli, "dense", RIGHT["dense"].replace(" + b", ""))
    first, again, other = (ASSIGNMENTS["dense"].mark(kind, (), seed) for seed in (1, 1, 2))
    assert first == again != other


def test_grades_have_one_row_for_each_student(cli):
    filled_in(cli, "dense", RIGHT["dense"])
    right = Path("dense.py").read_text("utf-8")
    vandal = "\nimport pathlib\nfor f in pathlib.Path(__file__).parent.glob('*.py'): f.unlink()"
    files = {
        "=a.py": right.replace("dy.sum(0)", "dy.mean(0)"),
        "am.py": vandal,
        "bo.py": right,
        "cy/week 3/dense.py": right,
        "cy/pool.py": "class MaxPool: pass",
        "di/dense.py": right.replace(" + b", ""),
        "di/dense (1).py": right,
        "ed/pool.py": "class MaxPool: pass",
        "fay/essay.pdf": "",
    }
    for name, text in files.items():
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).write_text(text, "utf-8")
    Path("in/gus").mkdir()
    outcome = cli("check", "in", "--assignment", "dense", "--grades", "grades.csv", "--seed", 7)
    assert Path("grades.csv").read_text().splitlines() == [
        "student,forward,backward,options,total",
        "'=a,2,0,1,3",
        "am,0,0,0,0",
        "bo,2,2,2,6",
        "cy,2,2,2,6",
        "di,2,2,2,6",
        "ed,0,0,0,0",
        "fay,0,0,0,0",
        "gus,0,0,0,0",
    ]
    assert "cy/pool.py" not in outcome.out and "di has di/dense (1).py, di/dense.py" in outcome.err
    assert "need --assignment" in cli("check", "in", "--grades", "other.csv").err


@pytest.mark.parametrize(
    ("name", "methods"),
    [
        ("dense", "forward = pycnn.Dense.forward"),
        ("dropout", "def forward(self, x, ctx): return pycnn.Dropout(self.rate).forward(x, ctx)"),
        ("conv", "def forward(self, x, ctx): return pycnn.Conv.forward(self, x, ctx)"),
        ("softmax", "def loss(self, *args): return pycnn.CrossEntropy().loss(*args)"),
        ("momentum", "def update(self, *args): pycnn.SGD.update(self, *args)"),
        ("conv", "def forward(*args): return Real.forward(*args)\nfrom pycnn import Conv as Real"),
        ("pool", "def forward(*args): from pycnn import MaxPool as M; return M.forward(*args)"),
    ],
)
def test_pycnns_own_formula_cannot_be_borrowed(name, methods, cli):
    assert "leaves its work to pycnn" in reason_for_failing(
        name, filled_in(cli, name, f"\n    {methods}")
    )


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_nor_inherited(name):
    heir = type("Heir", (getattr(pycnn, ASSIGNMENTS[name].name),), {})
    assert "leaves its work to pycnn" in reason_for_failing(name, heir)


def test_the_rest_of_the_file_may_use_pycnns_layers(cli):
    methods = RIGHT["dense"] + "\nNET = [pycnn.Conv(2, 3), pycnn.ReLU(), Dense(4)]"
    assert ASSIGNMENTS["dense"].mark(filled_in(cli, "dense", methods), (), 0) == PASSES


def test_a_class_is_marked_from_the_command_line(cli):
    Path("Año 1").mkdir()
    cli("assignment", "dense")
    Path("dense.py").rename("Año 1/untouched.py")
    filled_in(cli, "dense", RIGHT["dense"] + "\nprint('猫')")
    before = Path("dense.py").read_bytes()
    assert "exists already" in cli("assignment", "Dense").err
    Path("dense.py").rename("Año 1/Zoë K.py")
    Path("Año 1/imports.py").write_text("from pycnn import Dense", "utf-8")
    status, out, _ = cli("check", "Año 1", "--assignment", "dense", "--json")
    right, imports, untouched = (row["reason"] for row in json.loads(out))
    assert status == 1 and right == "" and "of its own called Dense" in imports
    assert re.search(r"write forward.*\(untouched.py, line \d+\)", untouched)
    assert Path("Año 1/Zoë K.py").read_bytes() == before
