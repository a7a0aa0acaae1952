"""Assignments: write one of pycnn's classes yourself, and have it marked against the real one."""

import ast
import inspect
import re
import sys
from dataclasses import dataclass
from textwrap import fill, indent

from pycnn.checks import CheckError
from pycnn.checks.contracts import new_trainer
from pycnn.checks.solution import Example, Failures, base_of, failures_against
from pycnn.layers import LAYERS, BatchNorm, Conv, Dense, Dropout, MaxPool
from pycnn.losses import LOSSES, Softmax
from pycnn.support import Array, Shape
from pycnn.trainers import SGD, TRAINERS, Adam


@dataclass
class Assignment:
    """One class to write. The solution is pycnn's own class, whose docstring has the formulas."""

    examples: list[Example]  # the marking mixes their arguments at random
    given: str  # the starter's options, and any method that the student need not write
    advice: str  # a comment in the starter, mostly about shapes
    ending: str = ""  # of the starter: an example, if the class needs arguments
    other_form: Example | None = None  # a second solution, which counts as right too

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

    def mark(self, kind: type, shape: Shape, seed: int) -> Failures:
        """What fails in a student's class. Raises CheckError if it is not their own work."""
        _require_own_work(kind)
        failures = failures_against(kind, self.examples, shape, seed)
        if self.other_form and any(failures.values()):
            others = failures_against(kind, [self.other_form], shape, seed)
            return min(failures, others, key=lambda each: sum(map(bool, each.values())))
        return failures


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
    # Each of self.params, if there are any, has its array in .value.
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
ASSIGNMENTS = {
    "softmax": Assignment(
        [Softmax()],
        "",
        "The scores s are the logits, (N, classes). They may be as large as 1,000, but those of "
        "one example differ by less than 300. Return p, of that shape.",
    ),
    "dense": Assignment(
        [Dense(1), Dense(4), Dense(7)],
        """\
units: int

def build(self, input_shape, rng):
    # Random weights, scaled so that the outputs start near a size of 1. l2_mul=0 keeps the
    # biases out of weight decay (lab 5). You need not change this method.
    w = rng.normal(size=(self.units, np.prod(input_shape))) / np.sqrt(np.prod(input_shape))
    self.params = [Param("weights", w), Param("biases", np.zeros(self.units), l2_mul=0)]""",
        "x is (N, inputs), or an image, (N, H, W, C). y is (N, units), and dx has x's shape.",
        "\n\nexample = Dense(7)  # for a check without --assignment\n",
    ),
    "conv": Assignment(
        [Conv(2, 3), Conv(1, 1, stride=2, pad=1), Conv(3, 2, stride=3, pad=2), Conv(4, 4, pad=3)],
        """\
filters: int
size: int
stride: int = 1
pad: int = 0
bias: bool = True

def build(self, input_shape, rng):
    # Random weights, scaled so that the outputs start near a size of 1. l2_mul=0 keeps the
    # biases out of weight decay (lab 5). You need not change this method.
    w = rng.normal(size=(self.filters, self.size, self.size, input_shape[2]))
    self.params = [Param("weights", w / np.sqrt(w[0].size))]
    if self.bias:
        self.params.append(Param("biases", np.zeros(self.filters), l2_mul=0))""",
        f"{WINDOW} Its channels are the filters. The x in the formula is the padded one. "
        "Without `bias` there is no b, and no db.",
        "\n\nexample = Conv(2, 3)  # for a check without --assignment\n",
    ),
    "pool": Assignment(
        [MaxPool(2), MaxPool(3, stride=1, pad=1), MaxPool(4, stride=3, pad=2)],
        """\
size: int
stride: int = None
pad: int = 0

def __post_init__(self):
    self.stride = self.stride or self.size""",
        f"{WINDOW} Marking lets any one number in a tie get dy, or all of them share it.",
        "\n\nexample = MaxPool(3)  # for a check without --assignment\n",
    ),
    "dropout": Assignment(
        [Dropout(0.2), Dropout(0.75), Dropout(0)],
        "rate: float = 0.5",
        "y has x's shape. ctx.training says whether the net is learning. Draw from ctx.rng.",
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
        "x is (N, C) or (N, H, W, C). ctx.mean(a) is the mean of each channel, (C,). When you use "
        "the batch's statistics, call ctx.update(buffer, (1 - momentum) * "
        "buffer.value + momentum * new) for each of self.buffers. The new variance is the "
        "batch's times n / (n - 1), for n numbers in a channel.",
    ),
    "momentum": Assignment(
        [new_trainer(SGD, {})],
        """\
learning_rate: Setting = 0.01
momentum: Setting = 0.9""",
        "Keep u in such an array. PyTorch's form counts as right too.",
    ),
    "adam": Assignment(
        [new_trainer(Adam, {})],
        """\
learning_rate: Setting = 0.001
beta1: Setting = 0.9
beta2: Setting = 0.999
eps: Setting = 1e-07""",
        "Keep m and v in such arrays. t is self.t. eps may stand as here, or as in PyTorch.",
        other_form=new_trainer(_AdamAsInThePaper, {}),
    ),
}
