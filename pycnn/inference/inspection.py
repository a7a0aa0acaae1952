"""Why a net gives its answer to one example: what each layer puts out, and what matters in it."""

import numpy as np
from numpy.typing import ArrayLike

from pycnn.fast.threads import computing
from pycnn.layers import Frozen, Normalize
from pycnn.layers.base import Backward
from pycnn.net import Net
from pycnn.net.inputs import as_numbers
from pycnn.net.inside import named_visits
from pycnn.net.watching import Visit, watch
from pycnn.support import Array, InputError


def layer_outputs(net: Net, example: ArrayLike) -> list[tuple[str, Array]]:
    """Each layer's name and output. Frozen and Normalize are left out: they show nothing new."""
    visits, _ = _forward(net, example)
    return [(name, v.y[0]) for name, v in visits if not isinstance(v.layer, Frozen | Normalize)]


def score_gradient(net: Net, example: ArrayLike) -> Array:
    """How fast the best score changes with each number of the input."""
    return _back_from_score(net, *_forward(net, example), None)


def class_activation_map(net: Net, example: ArrayLike, output: int | None = None) -> Array:
    """Grad-CAM (Selvaraju and others, 2017): where the evidence for a class, or the best, lies.

    With A the last output that is still an image, and dA that score's gradient there:

        evidence[r, c] = max(0, sum over channels k of A[r, c, k] * mean(dA[:, :, k]))

    The result has A's height and width, and is scaled to 0..1.
    """
    visits, backward = _forward(net, example)
    pictures = [v for _, v in visits if v.y.ndim == 4 and v.y[0, :, :, 0].size > 1]
    if not pictures:
        raise InputError("Grad-CAM needs a layer whose output is an image, such as Conv")
    _back_from_score(net, visits, backward, output)
    A, dA = pictures[-1].y[0].astype(float), pictures[-1].dy[0].astype(float)
    evidence = np.maximum(A @ dA.mean(axis=(0, 1)), 0)
    return np.asarray(evidence / (evidence.max() or 1))


def _forward(net: Net, example: ArrayLike) -> tuple[list[tuple[str, Visit]], Backward]:
    """The named visits in the order in which they end, so a container comes after its children."""
    with computing():
        x = as_numbers(net, net.as_batch(example)[:1])
        visits, backward = watch(net.layers, x, needs_dx=True)
    ended: list[tuple[str, Visit]] = []
    begun: list[tuple[str, Visit]] = []
    for name, visit in named_visits(net, visits).items():
        while begun and begun[-1][1].depth >= visit.depth:
            ended.append(begun.pop())
        begun.append((name, visit))
    return ended + begun[::-1], backward


def _back_from_score(
    net: Net, visits: list[tuple[str, Visit]], backward: Backward, output: int | None
) -> Array:
    scores = visits[-1][1].y
    dscores = np.zeros(scores.shape, scores.dtype)
    best = net.loss.outputs(net.loss._as_scores(scores)).argmax()
    dscores.flat[best if output is None else output] = 1
    with computing():
        return np.asarray(backward(dscores)[0][0])
