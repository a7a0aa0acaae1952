"""Why a net gives its answer: the gradient of the best score, at the input or further in."""

import numpy as np
from numpy.typing import ArrayLike

from pycnn.fast.threads import computing
from pycnn.net import Net
from pycnn.net.inputs import as_numbers
from pycnn.net.watching import Visit, watch
from pycnn.support.arrays import Array
from pycnn.support.errors import InputError


def layer_outputs(net: Net, example: ArrayLike) -> list[tuple[str, Array]]:
    """Each layer's name and output for one example."""
    return [(name, y[0]) for name, y in net.activations(net.as_batch(example)[:1]).items()]


def score_gradient(net: Net, example: ArrayLike) -> Array:
    """How fast the best score changes with each number of the input."""
    return _back_from_best_score(net, example)[1]


def class_activation_map(net: Net, example: ArrayLike) -> Array:
    """Grad-CAM (Selvaraju and others, 2017): where the evidence for the best class lies.

    It takes the last output that is still a picture, weights each channel by the mean gradient
    of the best score there, and keeps what is positive of their sum. The result is (H, W), 0..1.
    """
    visits, _ = _back_from_best_score(net, example)
    maps = [v for v in visits if v.y.ndim == 4 and v.y[0, ..., 0].size > 1 and v.dy is not None]
    if not maps:
        raise InputError("Grad-CAM needs a layer whose output is a picture, such as Conv")
    # Visits are listed containers first, but a container ends after its children.
    last = maps[-1]
    for visit in reversed(maps):
        last = visit if visit.depth < last.depth and _holds(visit, last, visits) else last
    evidence = np.maximum(last.y[0] @ last.dy[0].mean(axis=(0, 1)), 0).astype(np.float32)
    return np.asarray(evidence / (evidence.max() or 1))


def _holds(outer: Visit, inner: Visit, visits: list[Visit]) -> bool:
    between = visits[visits.index(outer) + 1 : visits.index(inner)]
    return all(visit.depth > outer.depth for visit in between)


def _back_from_best_score(net: Net, example: ArrayLike) -> tuple[list[Visit], Array]:
    with computing():
        x = as_numbers(net, net.as_batch(example)[:1])
        visits, backward = watch(net.layers, x, needs_dx=True)
        scores = [visit.y for visit in visits if visit.depth == 0][-1]
        dscores = np.zeros(scores.shape, scores.dtype)
        dscores.flat[scores.argmax()] = 1
        return visits, backward(dscores)[0][0]
