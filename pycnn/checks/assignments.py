"""Assignments: write one of pycnn's classes yourself, and have it marked against the real one."""

import ast
import inspect
import re
import sys
from dataclasses import dataclass
from textwrap import fill, indent

from pycnn.checks import OTHER_FORMULA, WRONG_TERM, CheckError, describe, error_of
from pycnn.checks.contracts import new_trainer
from pycnn.checks.solution import Example, base_of, check_against, shapes_for
from pycnn.layers import LAYERS, BatchNorm, Conv, Dense, Dropout, MaxPool
from pycnn.losses import LOSSES, Softmax
from pycnn.support import Array, Shape
from pycnn.trainers import SGD, TRAINERS, Adam


@dataclass
class Assignment:
    """One class to write. The solution is pycnn's own class, whose docstring has the formulas."""

    examples: list[Example]
    given: str  # the starter's options, and any method that the student need not write
    advice: str  # a comment in the starter, mostly about shapes
    hints: dict[str, str]  # if a message has these words and a vague cause, the usual mistake
    ending: str = ""  # of the starter: an example, if the class needs arguments
    other_form: Example | None = None  # of a trainer; the first step tells the forms apart

    @property
    def name(self) -> str:
        """The class to write."""
        return type(self.examples[0]).__name__

    def starter(self, command: str) -> str:
        """The file that a student starts from, which `command` marks."""
        solution = type(self.examples[0])
        base = base_of(solution).__name__
        advice = indent(fill(self.advice, 88), "    # ")
        blocks = [f'"""{inspect.getdoc(solution)}\n"""', self.given, METHODS[base].format(advice)]
        body = indent("\n\n".join(filter(None, blocks)), "    ")
        imports = ", ".join(sorted({base, *re.findall(r"\b(Buffer|Param|Setting)\b", body)}))
        keywords = "(kw_only=True)" if base == "Trainer" else ""
        return f'''\
"""Fill in {self.name}, with NumPy and none of pycnn's layers, losses or optimizers. Then:

{command}
"""

from dataclasses import dataclass

import numpy as np

from pycnn import {imports}


@dataclass{keywords}
class {self.name}({base}):
{body}
{self.ending}'''

    def mark(self, kind: type, shape: Shape) -> None:
        """Raise CheckError unless the class is the student's own, and correct."""
        _require_own_work(kind)
        for each in [shape] if shape else shapes_for(self.examples[0]):
            error = error_of(check_against, kind, self.examples, each)
            if self.other_form and re.search(f"step 1.*{OTHER_FORMULA}", str(error)):
                error = error_of(check_against, kind, [self.other_form], each)
            if error:
                reason = describe(error)
                for words, hint in self.hints.items():
                    if words in reason:
                        reason = re.sub(f"{OTHER_FORMULA}|{WRONG_TERM}", hint, reason)
                raise CheckError(reason)


def _require_own_work(kind: type) -> None:
    """Fail a class that inherits from one of pycnn's own, or names one anywhere in its body."""
    module = sys.modules[kind.__module__]
    used = [*kind.__mro__]
    words = []
    for statement in ast.parse(inspect.getsource(module)).body:
        if isinstance(statement, ast.ClassDef) and statement.name == kind.__name__:
            for node in ast.walk(statement):
                match node:
                    case ast.Name(name):  # Conv, whatever it was imported as
                        used.append(getattr(module, name, object))
                    case ast.Attribute(attr=name) | ast.alias(name):  # pycnn.Conv, or an import
                        words.append(name)
    for ours in LAYERS + LOSSES + TRAINERS:
        if ours.__name__ in words or any(value is ours for value in used):
            raise CheckError(
                f"{kind.__name__} leaves its work to pycnn's {ours.__name__}. "
                "Write the formulas yourself, with NumPy."
            )


class _AdamAsInThePaper(Adam):
    """The paper's first form, and PyTorch's, corrects v before it adds eps."""

    def update(self, i: int, j: slice | int, gij: Array, p: Array) -> None:
        self.settings[i].eps *= (1 - self.settings[i].beta2 ** self.t) ** 0.5
        super().update(i, j, gij, p)


# The methods to fill in, by base class. The braces take the advice.
METHODS = {
    "Layer": """\
def forward(self, x, ctx):
{}
    # Write into no array that you are given, and keep what backward needs in local variables.

    def backward(dy):
        # dy has the shape of y. Return dx, and a list with a gradient for each of self.params.
        raise NotImplementedError("write backward")

    raise NotImplementedError("write forward, and end it with: return y, backward")\
""",
    "Loss": """\
def outputs(self, scores):
{}
    raise NotImplementedError("write outputs")

def loss(self, scores, y):
    # y is (N,) class numbers. Return the losses, (N,), and ds, which has the scores' shape.
    raise NotImplementedError("write loss, and end it with: return losses, ds")\
""",
    "Trainer": """\
def update(self, i, j, gij, p):
    # p[j] is parameter number i, made flat, and gij is its gradient g. Write into p[j].
    # self.settings[i] holds the settings for this step, such as learning_rate, which is lr.
    # self.state("name", i) is an array like p that starts at 0, and is kept between steps.
{}
    raise NotImplementedError("write update")\
""",
}
WINDOW = "x is (N, H, W, C). y has (H + 2 * pad - size) // stride + 1 rows, and columns likewise."
OVERLAP = "dy goes to the wrong pixels, or is not added with += where windows overlap"
NOT_KEPT = "the state is lost between steps; write into it, as in u[j] = ..., not u = ..."
ASSIGNMENTS = {
    "softmax": Assignment(
        [Softmax()],
        "",
        "The scores s are the logits, (N, classes), and may be as large as 1,000. "
        "Return p, of that shape.",
        {
            "losses[": "a loss is -log p at the true class alone, p[np.arange(N), y]",
            "dscores[": "1 must be subtracted from p, at each example's true class alone",
            "outputs[": "it is not p, each of whose rows adds up to 1",
        },
    ),
    "dense": Assignment(
        [Dense(7)],
        """\
units: int

def build(self, input_shape, rng):
    w = rng.normal(size=(self.units, np.prod(input_shape))) / np.sqrt(np.prod(input_shape))
    self.params = [Param("weights", w), Param("biases", np.zeros(self.units), l2_mul=0)]""",
        "x is (N, inputs), or an image, (N, H, W, C). y is (N, units), and dx has x's shape.",
        {", y[": "the biases are left out, or x is flattened in another order"},
        "\n\nexample = Dense(7)\n",
    ),
    "conv": Assignment(
        [Conv(2, 3), Conv(2, 3, stride=2), Conv(2, 3, stride=2, pad=2)],
        """\
filters: int
size: int
stride: int = 1
pad: int = 0
bias: bool = True

def build(self, input_shape, rng):
    w = rng.normal(size=(self.filters, self.size, self.size, input_shape[2]))
    self.params = [Param("weights", w / np.sqrt(w[0].size))]
    if self.bias:
        self.params.append(Param("biases", np.zeros(self.filters), l2_mul=0))""",
        f"{WINDOW} Its channels are the filters. Without `bias` there is no b, and no db.",
        {", y[": "w is flipped or transposed, or b is left out", ", dx[": OVERLAP},
        "\n\nexample = Conv(2, 3)\n",
    ),
    "pool": Assignment(
        [MaxPool(3, stride=1, pad=2), MaxPool(3, stride=2, pad=2), MaxPool(2)],
        """\
size: int
stride: int = None
pad: int = 0

def __post_init__(self):
    self.stride = self.stride or self.size""",
        f"{WINDOW} Marking lets any one of the numbers in a tie win, but not all of them.",
        {
            ", y[": "the padding wins, unless it is -np.inf; or a window is misplaced",
            ", dx[": OVERLAP,
        },
        "\n\nexample = MaxPool(3)\n",
    ),
    "dropout": Assignment(
        [Dropout(0.2)],
        "rate: float = 0.5",
        "y has x's shape. ctx.training says whether the net is learning. Draw from ctx.rng.",
        {
            "outside training": "it must do nothing unless ctx.training",
            "draws": "`rate` is the share that is dropped, and the rest is divided by 1 - rate",
            "dx[": "backward must use the same mask that forward drew",
        },
    ),
    "batchnorm": Assignment(
        [BatchNorm()],
        """\
momentum: float = 0.1
eps: float = 1e-05
fixed_statistics: bool = False

def build(self, input_shape, rng):
    C = input_shape[-1]
    self.params = [Param("scale", np.ones(C), l2_mul=0), Param("shift", np.zeros(C), l2_mul=0)]
    self.buffers = [Buffer("mean", np.zeros(C)), Buffer("variance", np.ones(C))]""",
        "x is (N, C) or (N, H, W, C). Take every mean, a variance's too, with ctx.mean(a), which "
        "gives (C,). When you use the batch's statistics, call ctx.update(buffer, (1 - momentum) * "
        "buffer.value + momentum * new) for each of self.buffers. The new variance is the "
        "batch's times n / (n - 1), for n numbers in a channel.",
        {
            "outside training": "it must use the running statistics there, as constants",
            ", y[": "eps belongs under the root, and z's variance is divided by n, not n - 1",
            ", dx[": "the mean and the variance depend on x too, and each adds a term",
            ".mean[": "ctx.update is not called, or `momentum` weighs the old value",
            ".variance[": "the running variance is not multiplied by n / (n - 1)",
        },
    ),
    "momentum": Assignment(
        [new_trainer(SGD, {})],
        """\
learning_rate: Setting = 0.01
momentum: Setting = 0.9""",
        "Keep u in such an array.",
        {"step 1": "the first step is just -lr * g", "step 2": NOT_KEPT},
    ),
    "adam": Assignment(
        [new_trainer(Adam, {})],
        """\
learning_rate: Setting = 0.001
beta1: Setting = 0.9
beta2: Setting = 0.999
eps: Setting = 1e-07""",
        "Keep m and v in such arrays. t is self.t. eps may stand as here, or as in PyTorch.",
        {
            "step 1": "the factor with t is missing or wrong, or eps is under the root",
            "step 2": NOT_KEPT,
        },
        other_form=new_trainer(_AdamAsInThePaper, {}),
    ),
}
