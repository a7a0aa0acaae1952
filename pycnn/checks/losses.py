"""The gradient check for a loss, and the rest of what a net relies on one for."""

from contextlib import suppress

import numpy as np

from pycnn.checks.report import CheckError, failure, require_close
from pycnn.checks.slopes import require_slopes
from pycnn.losses import Loss
from pycnn.support import Array, Generator


def check_loss(loss: Loss, *, outputs: int = 4, seed: int = 0) -> None:
    """Raise CheckError unless the loss is right for a net with so many outputs.

    The targets are class numbers if the loss takes those, and otherwise rows that add up to 1.

    >>> from pycnn import SVM
    >>> check_loss(SVM())
    """
    if not isinstance(loss, Loss):
        raise CheckError(f"expected a loss such as Softmax(), with its brackets, found {loss!r}")
    rng = np.random.default_rng(seed)
    scores, y = scores_and_targets(loss, outputs, rng)
    try:
        check_rules(loss, scores, y)
        check_gradient(loss, scores, y, rng)
    except CheckError as error:
        raise CheckError(f"{loss}: {error}") from None


def scores_and_targets(loss: Loss, outputs: int, rng: Generator) -> tuple[Array, Array]:
    """A random batch that the loss can take."""
    pixels = loss._as_scores(np.zeros((1, 2, 3, 1))).shape[1:-1]  # none, unless it is PerPixel
    rows = outputs + 8, *pixels  # never square, so that class numbers cannot pass for a row
    scores = 2 * rng.normal(size=(*rows, outputs))
    with suppress(ValueError, IndexError, TypeError):
        labels = rng.integers(outputs, size=rows)
        loss.loss(scores.copy(), loss.targets(labels.copy(), scores[0].size))
        return scores, labels
    return scores, rng.dirichlet(np.ones(outputs), rows)


def losses_and_gradient(loss: Loss, scores: Array, y: Array) -> tuple[Array, Array]:
    """Call the loss as a net does."""
    match loss.loss(scores, loss.targets(y, scores[0].size)):
        case (np.ndarray() as losses, np.ndarray() as dscores) if losses.shape == (len(y),):
            return losses, dscores
    cause = "a sum or mean over the batch, which the net takes itself"
    raise failure("loss must return two arrays: a loss for each example, (N,), and dscores", cause)


def check_rules(loss: Loss, scores: Array, y: Array) -> None:
    """It writes into nothing that it is given, and keeps the examples apart."""
    before = scores.copy(), y.copy()
    whole, _ = losses_and_gradient(loss, scores, y)
    loss.outputs(scores)
    cause = "the loss writes into an array that it was given; use a = a - b, not a -= b"
    for name, now, was in zip(["scores", "y"], [scores, y], before, strict=True):
        require_close(name, now, was, ("after the call", "before it"), cause)

    part, _ = losses_and_gradient(loss, scores[:2], y[:2])
    cause = "examples mix; look for a division by N, or a sum, mean or max without axis=1"
    require_close("losses", part, whole[:2], ("in a small batch", "in a larger one"), cause)


def check_gradient(loss: Loss, scores: Array, y: Array, rng: Generator) -> None:
    """dscores agrees with finite differences."""
    losses, claimed = losses_and_gradient(loss, scores, y)

    def total() -> float:
        return float(np.sum(losses_and_gradient(loss, scores, y)[0] - losses))

    require_slopes("dscores", claimed, "from loss", total, scores, rng)
