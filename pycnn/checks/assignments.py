"""Assignments: write one of pycnn's classes yourself, and have it marked against the real one."""

import math
import re
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType

from pycnn.checks.cases import error_of, shapes_for
from pycnn.checks.report import CheckError, describe
from pycnn.checks.slopes import WRONG_TERM
from pycnn.checks.solution import OTHER_FORMULA, Example, check_against
from pycnn.checks.trainers import new_trainer
from pycnn.layers import BatchNorm, Conv, Dense, Dropout, Layer, MaxPool
from pycnn.losses import Softmax
from pycnn.support import Array, Shape
from pycnn.trainers import SGD, Adam

# As module:function, those of ours that hold a formula or run one.
FORMULA = re.compile(r"pycnn\.(net\.net|(layers|trainers)\.(?!base|contract)|losses.*:(?!Loss\.))")


@dataclass
class Assignment:
    """What is asked. The formulas are in the docstring of the examples' class."""

    examples: Sequence[Example]
    shapes: str  # a comment in the starter
    hints: dict[str, str]  # for a vague message that has these words, the usual mistake
    given: str = ""  # a method that the student need not write
    other_form: Sequence[Example] = ()  # of a trainer, which shows in its first step

    @property
    def name(self) -> str:
        """The class to write."""
        return type(self.examples[0]).__name__

    def mark(self, kind: type, shape: Shape | None) -> None:
        """Raise CheckError unless the class is right, by its own work."""
        first = self.examples[0]
        shapes = [*shapes_for(first)] if isinstance(first, Layer) and not shape else [shape]
        for each in shapes:
            with _own_work(kind):
                error = error_of(check_against, kind, self.examples, each)
                if self.other_form and re.search(f"step 1.*{OTHER_FORMULA}", str(error)):
                    error = error_of(check_against, kind, self.other_form, each)
            if error:
                text = describe(error)
                for hint in [hint for words, hint in self.hints.items() if words in text]:
                    text = text.replace(OTHER_FORMULA, hint).replace(WRONG_TERM, hint)
                raise CheckError(text)


@contextmanager
def _own_work(kind: type) -> Iterator[None]:
    """Fail a class that inherits one of pycnn's formulas, or calls one while this runs."""
    methods = [each for base in kind.__mro__ for each in vars(base).values() if callable(each)]
    used = [f"{getattr(f, '__module__', '')}:{getattr(f, '__qualname__', '')}" for f in methods]

    def on_call(frame: FrameType, event: str, arg: object) -> None:
        """Note a function of ours if the student's code called it, perhaps through NumPy's."""
        modules = (f.f_globals.get("__name__", "") for f, _ in traceback.walk_stack(frame))
        if (called := next(modules)).startswith("pycnn."):
            callers = (m for m in modules if m == kind.__module__ or m.startswith("pycnn."))
            if next(callers, "") == kind.__module__:
                used.append(f"{called}:{frame.f_code.co_qualname}")

    debugger = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(debugger)
        if ours := list(filter(FORMULA.match, used)):
            name = ours[0].partition(":")[2].partition(".")[0]  # the class, or the function
            raise CheckError(
                f"{kind.__name__} leaves its work to pycnn's {name}. "
                "Write the formulas yourself, with NumPy."
            )


class _AdamAsInThePaper(Adam):
    """The paper's first form, and PyTorch's, corrects v before it adds eps."""

    def update(self, i: int, j: slice | int, gij: Array, p: Array) -> None:
        self.settings[i].eps *= math.sqrt(1 - self.settings[i].beta2 ** self.t)
        super().update(i, j, gij, p)


WINDOW = "x is (N, H, W, C). y has (H + 2 * pad - size) // stride + 1 rows, and columns likewise."
OVERLAP = "dy goes to the wrong pixels, or is not added with += where windows overlap"
NOT_KEPT = "the state is lost between steps; write into it, as in u[j] = ..., not u = ..."
ASSIGNMENTS = {
    "softmax": Assignment(
        [Softmax()],
        "The scores s are (N, classes), and may be as large as 1,000. Return p, of that shape.",
        {
            "losses[": "a loss is -log p at the true class alone, p[np.arange(N), y]",
            "dscores[": "1 must be subtracted from p, at each example's true class alone",
            "outputs[": "it is not p, each of whose rows adds up to 1",
        },
    ),
    "dense": Assignment(
        [Dense(7)],
        "x is (N, inputs), or an image, (N, H, W, C). y is (N, units), and dx has x's shape.",
        {", y[": "the biases are left out, or x is flattened in another order"},
        """def build(self, input_shape, rng):
    w = rng.normal(size=(self.units, np.prod(input_shape))) / np.sqrt(np.prod(input_shape))
    self.params = [Param("weights", w), Param("biases", np.zeros(self.units), l2_mul=0)]""",
    ),
    "conv": Assignment(
        [Conv(2, 3), Conv(2, 3, stride=2), Conv(2, 3, stride=2, pad=2)],
        f"{WINDOW} Its channels are the filters. Without `bias` there is no b, and no db.",
        {", y[": "w is flipped or transposed, or b is left out", ", dx[": OVERLAP},
        """def build(self, input_shape, rng):
    w = rng.normal(size=(self.filters, self.size, self.size, input_shape[2]))
    self.params = [Param("weights", w / np.sqrt(w[0].size))]
    if self.bias:
        self.params.append(Param("biases", np.zeros(self.filters), l2_mul=0))""",
    ),
    "pool": Assignment(
        [MaxPool(3, stride=1, pad=2), MaxPool(3, stride=2, pad=2), MaxPool(2)],
        f"{WINDOW} Marking lets any one of the numbers in a tie win, but not all of them.",
        {
            ", y[": "the padding wins, unless it is -np.inf; or a window is misplaced",
            ", dx[": OVERLAP,
        },
        "def __post_init__(self):\n    self.stride = self.stride or self.size",
    ),
    "dropout": Assignment(
        [Dropout(0.2)],
        "y has x's shape. ctx.training says whether the net is learning. Draw from ctx.rng.",
        {
            "outside training": "it must do nothing unless ctx.training",
            "draws": "`rate` is the share that is silenced, and the rest is divided by 1 - rate",
            "dx[": "backward must use the very mask that forward drew",
        },
    ),
    "batchnorm": Assignment(
        [BatchNorm()],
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
        """def build(self, input_shape, rng):
    C = input_shape[-1]
    self.params = [Param("scale", np.ones(C), l2_mul=0), Param("shift", np.zeros(C), l2_mul=0)]
    self.buffers = [Buffer("mean", np.zeros(C)), Buffer("variance", np.ones(C))]""",
    ),
    "momentum": Assignment(
        [new_trainer(SGD, {})],
        "Keep u in such an array.",
        {"step 1": "the first step is just -lr * g", "step 2": NOT_KEPT},
    ),
    "adam": Assignment(
        [new_trainer(Adam, {})],
        "Keep m and v in such arrays. t is self.t. eps may stand as here, or as in PyTorch.",
        {
            "step 1": "the factor with t is missing or wrong, or eps is under the root",
            "step 2": NOT_KEPT,
        },
        other_form=[new_trainer(_AdamAsInThePaper, {})],
    ),
}
