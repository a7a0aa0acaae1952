"""The numbers behind the figures of activations, saliency and Grad-CAM."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pycnn
from pycnn import Conv, Dense, Frozen, GlobalAvgPool, Net, Normalize, ReLU, Residual, Tanh, plots
from pycnn.plots.heatmaps import class_activation_map, logit_gradient
from pycnn.plots.layers import forward_pass
from tests.helpers import numeric_gradient, randomise


def nested(*head):
    block = Residual([Conv(4, 3, pad=1), Tanh()], shortcut=[Conv(4, 1)])
    layers = [Frozen([Normalize(0.5, 2), Conv(3, 3), ReLU(), block, *head[:1]]), *head[1:]]
    return randomise(Net((8, 7, 1), layers, dtype=np.float64))


def test_outputs_come_in_the_order_in_which_they_are_computed(rng):
    visits, _ = forward_pass(nested(GlobalAvgPool(), Dense(3)), rng.normal(size=(8, 7, 1)))
    outputs = {name: visit.y for name, visit in visits}
    assert " ".join(outputs) == "conv1 relu1 conv2 tanh1 conv3 residual1 globalavgpool1 dense1"
    assert_allclose(outputs["residual1"], np.tanh(outputs["conv2"]) + outputs["conv3"])


def test_saliency_is_the_gradient_of_the_largest_logit(rng):
    net, x = nested(GlobalAvgPool(), Dense(3)), rng.normal(size=(8, 7, 1))
    expected = numeric_gradient(lambda: net.scores(x).max(), x)
    assert_allclose(logit_gradient(net, x), expected, atol=1e-8)
    assert not any(gradient.any() for gradient in net.gradients)


def test_under_global_pooling_grad_cam_is_the_class_activation_map(rng):
    """The paper's theorem: the channels' weights are then the best class's dense weights."""
    net, x = nested(GlobalAvgPool(), Dense(3)), rng.normal(size=(8, 7, 1))
    w = net["dense1"].params[0].value[net.predict(x)[0]]
    expected = np.maximum(net.activations(x)["residual1"][0] @ w, 0)
    assert 0 < np.count_nonzero(expected) < expected.size
    drawn = plots.grad_cam(net, x).axes[1].images[1].get_array()
    assert_allclose(drawn, expected / expected.max(), atol=1e-12)


def test_grad_cam_matches_numeric_gradients_through_dense_layers(rng):
    net, x = nested(Dense(5), Tanh(), Dense(3)), rng.normal(size=(8, 7, 1))
    w1, b1, w2, b2 = (param.value for param in net.params[-4:])
    A = net.activations(x)["residual1"][0]
    dA = numeric_gradient(lambda: (w2 @ np.tanh(w1 @ A.ravel() + b1) + b2).max(), A)
    expected = np.maximum(sum(dA[..., k].mean() * A[..., k] for k in range(4)), 0)
    assert_allclose(class_activation_map(net, x), expected / expected.max(), atol=1e-6)


def test_grad_cam_for_a_class_of_ones_choice(rng):
    net, x = nested(GlobalAvgPool(), Dense(3)), rng.normal(size=(8, 7, 1))
    net.classes, A = ["a", "b", "c"], net.activations(x)["residual1"][0]
    evidence = np.maximum(A @ net.params[-2].value[1], 0)
    for label in ("b", 1):
        heat = plots.grad_cam(net, x, label=label).axes[1].images[-1].get_array()
        assert_allclose(heat, evidence / (evidence.max() or 1), atol=1e-9)
    with pytest.raises(pycnn.InputError, match="a, b, c"):
        plots.grad_cam(net, x, label=3)


def test_grad_cam_needs_an_image_inside_the_net():
    with pytest.raises(pycnn.InputError, match="such as Conv"):
        plots.grad_cam(Net((4, 4, 1), [Dense(2)]), np.zeros((4, 4, 1)))
