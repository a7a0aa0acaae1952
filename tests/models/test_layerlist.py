from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pycnn import Conv, Dense, InputError, Layer, MaxPool, Net, Residual, TreeDense, presets
from pycnn.models import sizing
from pycnn.models.layerlist import hidden_layers
from pycnn.presets import fitted_to

MNIST = (28, 28, 1)


@pytest.mark.parametrize(
    ("preset", "count"),
    [
        ("lenet", 61_706),
        ("convnetjs", 5_994),
        ("keras", 34_826),
        ("javacnn", 3_274_634),
        ("cifar", 416 + 8_020 + 10_020 + 1_810),
        ("vgg", 9 * (32 + 32 * 64 + 64 * 64 + 64 * 128) + 2 * 288 + 11_530),
        ("resnet", 9 * (32 + 32 * 64 + 64 * 128 + 2 * (32**2 + 64**2 + 128**2)) + 6 * 224 + 1_290),
        ("unet", 9 * (16 + sum(6 * n * n for n in (16, 32, 64)) + 128**2) + 2 * 592 + 10_250),
        ("mlp", 101_770),
        ("linear", 7_850),
    ],
)
def test_presets_have_their_known_sizes_and_the_limit_counts_alike(preset, count, monkeypatch):
    layers, shape = [*hidden_layers(preset), Dense(10)], (8, 8, 1) if preset == "unet" else MNIST
    assert sum(param.value.size for param in Net(shape, layers).params) == count
    monkeypatch.setattr(sizing, "MAX_PARAMETERS", count - 1)
    with pytest.raises(InputError, match=f"{count:,} parameters"):
        sizing.require_modest_net(shape, layers)


@pytest.mark.parametrize(
    "text", ["Conv(8, 5, pad=2), MaxPool(2)", " [Conv(8,size=5,pad=2),\nMaxPool(2),]"]
)
def test_a_list_as_python_writes_it(text):
    assert hidden_layers(text) == [Conv(8, 5, pad=2), MaxPool(2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lennet", "lenet, convnetjs"),
        ("Conv2D(8, 5)", "Conv, Dense"),
        ("Conv(8, 5, 1)", r"Conv\(filters, size, stride=\.\.\."),
        ("Conv(8, 5", "cannot read"),
        ("Dense(open('made', 'w'))", "plain value"),
        ("Residual([Conv(8)])", r"Conv\(filters, size"),
        ("Concat([ReLU, Tanh])", "each branch must be a list"),
        ("Concat([])", "list of lists"),
        ("Reshape(7)", "must be a tuple"),
        ("Reshape((7, 0))", "each side"),
        ("Upsample(1.5)", "factor"),
        ("Residual([Relu])", "plain value, or a layer: Conv"),
        ("Residual([" * 300 + "])" * 300, "cannot read"),
        ("resnet18", "--from resnet18"),
    ],
)
def test_a_wrong_list_is_explained_and_never_run(text, message):
    with pytest.raises(InputError, match=message):
        hidden_layers(text)
    assert not Path("made").exists()


class Own(Residual):
    """A student's container."""


def doubled(layer, times):
    for _ in range(times):
        layer = Residual([layer, layer])
    return layer


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (Residual([Residual([Dense(10**9)])]), "200 million"),
        (Residual([], shortcut=[Dense(10_000) for _ in range(5)]), "200 million"),
        (Residual([Conv(1, 1, stride=10**5, pad=10**5)]), "numbers for one example"),
        (Residual([*hidden_layers("Upsample(1000), Reshape([-1]), BatchNorm")]), "Upsample"),
        (Own(hidden_layers("Upsample(1000), MaxPool(1000)")), "Upsample.*numbers for one"),
        (doubled(Dense(1), 15), "10,000 layers"),
        (*hidden_layers("Frozen([" * 17 + "ReLU" + "])" * 17), "16 deep"),
    ],
    ids=range(7),
)
def test_the_limits_see_inside_containers(layer, message):
    with pytest.raises(InputError, match=message):
        sizing.require_modest_net((28, 28, 1), [layer])


@pytest.mark.parametrize("preset", [name for name in presets.NAMES if name != "unet"])
@pytest.mark.parametrize("shape", [(1, 1, 1), (8, 8, 1), (16, 16, 3), (17, 50, 3)])
def test_a_preset_is_fitted_to_tiny_images_and_left_alone_for_others(preset, shape):
    layers = fitted_to(shape, presets.get(preset))
    assert Net(shape, [*layers, Dense(2)]).shapes[-1] == (2,)
    assert shape[0] < 16 or repr(layers) == repr(presets.get(preset))


@pytest.mark.parametrize(
    ("shape", "coarsest", "size"),
    [((28, 28, 1), (7, 7), "32x32"), ((8, 18, 3), (4, 9), "8x24"), ((9, 8, 1), (9, 8), "16x8")],
)
def test_a_unet_stops_halving_at_an_odd_side_and_says_so(shape, coarsest, size):
    with pytest.raises(InputError, match="height and width are even"):
        Net(shape, presets.get("unet"))
    with pytest.warns(UserWarning, match=f"--size {size}"):
        net = Net(shape, fitted_to(shape, presets.get("unet")))
    assert net.shapes[-1] == (*shape[:2], 16)
    assert net.activations(np.zeros(shape))["conv8"].shape == (1, *coarsest, 128)


def test_a_unet_that_can_halve_is_left_alone():
    assert repr(fitted_to((72, 96, 3), presets.get("unet"))) == repr(presets.get("unet"))


WORDS = [
    "Concat",
    "Reshape",
    "Residual",
    "Conv",
    "Dense",
    "ReLU",
    "TreeDense",
    "Dropout",
    "pad=",
    "1e999",
    "None",
    *"()[],*-.0139'",
]


@given(st.lists(st.sampled_from(WORDS), max_size=12).map("".join) | st.text())
def test_any_text_gives_layers_or_a_refusal(text):
    with suppress(InputError):
        assert all(isinstance(layer, Layer) for layer in hidden_layers(text))


def test_weights_are_counted_as_they_are_drawn(monkeypatch):
    monkeypatch.setattr(sizing, "MAX_PARAMETERS", 1000)
    with pytest.raises(InputError, match="1,568 parameters or more"):
        sizing.require_modest_net(MNIST, [TreeDense([0, 1, 2])])
