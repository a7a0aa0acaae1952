"""Each starter is filled in here in a style unlike pycnn's, and then spoiled in the usual ways."""

import inspect
import json
import re
from pathlib import Path

import pytest

import pycnn
from pycnn.checks.assignments import ASSIGNMENTS
from pycnn.models import usercode

RIGHT = {
    "softmax": """
    def outputs(self, scores):
        e = np.exp(scores - scores.max(axis=1, keepdims=True))
        return e / e.sum(axis=1, keepdims=True)

    def loss(self, scores, y):
        p, hot = self.outputs(scores), np.eye(scores.shape[1])[y]
        return -np.log(p[hot == 1]), p - hot
    """,
    "dense": """
    def forward(self, x, ctx):
        w, b = self.params[0].value, self.params[1].value
        rows = x.reshape(len(x), -1)

        def backward(dy):
            dx = np.einsum("nu,ui->ni", dy, w).reshape(x.shape)
            return dx, (np.einsum("nu,ni->ui", dy, rows), dy.sum(0))

        return np.einsum("ni,ui->nu", rows, w) + b, backward
    """,
    "conv": """
    def forward(self, x, ctx):
        w, k, s, p = self.params[0].value, self.size, self.stride, self.pad
        big = np.pad(x, [(0, 0), (p, p), (p, p), (0, 0)])
        y = np.zeros((len(x), *((side - k) // s + 1 for side in big.shape[1:3]), len(w)))
        for n, r, c, f in np.ndindex(y.shape):
            y[n, r, c, f] = np.sum(big[n, r * s : r * s + k, c * s : c * s + k] * w[f])

        def backward(dy):
            dbig, dw = np.zeros(big.shape), np.zeros(w.shape)
            for n, r, c, f in np.ndindex(dy.shape):
                top, left = r * s, c * s
                dbig[n, top : top + k, left : left + k] += dy[n, r, c, f] * w[f]
                dw[f] += dy[n, r, c, f] * big[n, top : top + k, left : left + k]
            dx = dbig[:, p : p + x.shape[1], p : p + x.shape[2]]
            return dx, [dw, dy.sum((0, 1, 2))][: len(self.params)]

        return (y + self.params[1].value if self.bias else y), backward
    """,
    "pool": """
    def forward(self, x, ctx):
        k, s, p = self.size, self.stride, self.pad
        big = np.pad(x, [(0, 0), (p, p), (p, p), (0, 0)], constant_values=-np.inf)
        rows, columns = ((side - k) // s + 1 for side in big.shape[1:3])
        y = np.zeros((len(x), rows, columns, x.shape[3]))
        for r, c in np.ndindex(rows, columns):
            y[:, r, c] = big[:, r * s : r * s + k, c * s : c * s + k].max((1, 2))

        def backward(dy):
            dbig = np.zeros(big.shape)
            for r, c in np.ndindex(rows, columns):
                window = np.s_[:, r * s : r * s + k, c * s : c * s + k]
                wins = big[window] == y[:, r, c, None, None]
                dbig[window] += dy[:, r, c, None, None] * wins / wins.sum((1, 2), keepdims=True)
            return dbig[:, p : p + x.shape[1], p : p + x.shape[2]], []

        return y, backward
    """,
    "dropout": """
    def forward(self, x, ctx):
        keep = 1 - self.rate
        mask = ctx.rng.binomial(1, keep, x.shape[::-1]).T / keep if ctx.training else 1
        return x * mask, lambda dy: (dy * mask, [])
    """,
    "batchnorm": """
    def forward(self, x, ctx):
        (gamma, beta), (mu, var) = ([a.value for a in held] for held in (self.params, self.buffers))
        learns, n = ctx.training and not self.fixed_statistics, x[..., 0].size
        if learns:
            mu, var = ctx.mean(x), ctx.mean(x**2) - ctx.mean(x) ** 2
            for buffer, new in zip(self.buffers, [mu, var * n / (n - 1)]):
                ctx.update(buffer, buffer.value + self.momentum * (new - buffer.value))
        scale = (var + self.eps) ** -0.5

        def backward(dy):
            dx = dy * gamma * scale
            if learns:
                dx = dx - ctx.mean(dx) - (x - mu) * scale**2 * ctx.mean(dx * (x - mu))
            return dx, [n * ctx.mean(dy * (x - mu) * scale), n * ctx.mean(dy)]

        return gamma * (x - mu) * scale + beta, backward
    """,
    "momentum": """
    def update(self, i, j, gij, p):
        s, velocity = self.settings[i], self.state("velocity", i)
        velocity[j] = s.momentum * velocity[j] + gij
        p[j] -= s.learning_rate * velocity[j]
    """,
    "adam": """
    def update(self, i, j, gij, p):
        s, m, v = self.settings[i], self.state("first", i), self.state("second", i)
        m[j] = s.beta1 * m[j] + (1 - s.beta1) * gij
        v[j] = s.beta2 * v[j] + (1 - s.beta2) * gij**2
        m_hat, v_hat = m[j] / (1 - s.beta1**self.t), v[j] / (1 - s.beta2**self.t)
        p[j] -= s.learning_rate * m_hat / (np.sqrt(v_hat) + s.eps)
    """,
}
MISTAKES = [  # the assignment, what is replaced, by what, and the cause that must be given
    ("softmax", " - scores.max(axis=1, keepdims=True)", "", "subtract each row's largest"),
    ("softmax", "max(axis=1, keepdims=True)", "max()", "subtract each row's largest"),
    ("softmax", "e.sum(axis=1, keepdims=True)", "e.sum()", "without axis=1"),
    ("softmax", "p - hot", "p", "1 must be subtracted"),
    ("softmax", "p - hot", "(p - hot) / len(y)", "0.08333 times"),
    ("softmax", "-np.log(p[hot == 1])", "-np.log(p).sum(1)", "true class alone"),
    ("dense", " + b", "", "biases are left out"),
    ("dense", "->ui", "->iu", "transpose"),
    ("dense", "dy.sum(0)", "dy.mean(0)", "0.3333 times"),
    ("dense", ".reshape(x.shape)", "", "reshape"),
    ("conv", "* w[f])", "* w[f, ::-1, ::-1])", "flipped"),
    ("conv", "left + k] += dy", "left + k] = dy", "where windows overlap"),
    ("conv", "left = r * s, c * s", "left = r, c", "option stride"),
    ("conv", "p : p + x.shape[1], p : p + x.shape[2]", ": x.shape[1], : x.shape[2]", "option pad"),
    ("pool", "-np.inf", "0", "padding wins"),
    ("pool", "+= dy", "= dy", "where windows overlap"),
    ("pool", " / wins.sum((1, 2), keepdims=True)", "", "in a tie"),
    ("dropout", " / keep", "", "divided by 1 - rate"),
    ("dropout", "1 - self.rate", "self.rate", "share that is dropped"),
    ("dropout", "if ctx.training", "if True", "unless ctx.training"),
    ("dropout", "x.shape[::-1]).T", ")", "one draw serves many"),
    ("dropout", "x.shape[::-1]).T", "x.shape[1:])", "one draw serves many"),
    ("dropout", "ctx.rng", "np.random", "does not come from ctx.rng"),
    ("dropout", "ctx.rng", "np.random.default_rng(0)", "not drawn from ctx.rng"),
    ("dropout", "(dy * mask", "(dy", "same mask"),
    ("dropout", "1 - self.rate", "0.8", "option rate"),
    ("batchnorm", "if learns:\n                dx", "if False:\n                dx", "adds a term"),
    ("batchnorm", "var * n / (n - 1)", "var", "n / (n - 1)"),
    ("batchnorm", "self.momentum *", "(1 - self.momentum) *", "weighs the old"),
    ("batchnorm", "self.eps", "1e-5", "option eps"),
    ("batchnorm", " and not self.fixed_statistics", "", "option fixed_statistics"),
    ("batchnorm", "ctx.mean(x),", "x.reshape(n, -1).mean(0),", "use ctx.mean"),
    ("momentum", "-=", "+=", "with the gradient"),
    ("momentum", "velocity[j] = ", "velocity = ", "state is lost"),
    ("momentum", "+ gij", "+ (1 - s.momentum) * gij", "first step is just"),
    ("momentum", "s.momentum", "0.9", "option momentum"),
    ("adam", "**self.t", "**1e9", "factor with t"),
    ("adam", "(v_hat) + s.eps", "(v_hat + s.eps)", "under the root"),
    ("adam", "m[j] = ", "m = ", "state is lost"),
    ("adam", "s.beta2", "0.999", "option beta2"),
]


def filled_in(cli, name, methods):
    """The starter's class, with these methods."""
    file, kind = Path(f"{name}.py"), ASSIGNMENTS[name].name
    assert cli("assignment", name).out == f"{file}\n"
    more = f"\nimport pycnn\nclass {kind}({kind}):{methods}"
    file.write_text(file.read_text("utf-8") + more, "utf-8")
    return usercode.lookup(f"{file}:{kind}")


def reason_for_failing(name, kind):
    with pytest.raises(Exception) as failed:
        ASSIGNMENTS[name].mark(kind, ())
    return str(failed.value)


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
    assert ASSIGNMENTS[name].mark(filled_in(cli, name, RIGHT[name]), ()) is None


def test_adams_eps_may_also_stand_where_the_starter_has_it(cli):
    methods = RIGHT["adam"].replace("+ s.eps", "+ s.eps / np.sqrt(1 - s.beta2**self.t)")
    assert ASSIGNMENTS["adam"].mark(filled_in(cli, "adam", methods), ()) is None


@pytest.mark.parametrize(("name", "old", "new", "cause"), MISTAKES)
def test_a_usual_mistake_fails_with_its_cause(name, old, new, cause, cli):
    assert old in RIGHT[name]
    message = reason_for_failing(name, filled_in(cli, name, RIGHT[name].replace(old, new)))
    assert cause in message.partition("Likely cause: ")[2], message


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
    assert ASSIGNMENTS["dense"].mark(filled_in(cli, "dense", methods), ()) is None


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
