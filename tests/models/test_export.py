"""ONNX Runtime is the independent reference: it must give what the net gives."""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import HealthCheck, given, settings

import pycnn as p
from pycnn.layers import LAYERS
from pycnn.losses import LOSSES
from pycnn.models.pretrained import residual_block
from tests.helpers import nested_layers, randomise

pytestmark = pytest.mark.usefixtures("blank_curves")

IMAGE = (7, 6, 5)
IMAGES_ONLY = {
    p.Conv: [p.Conv(4, 3, stride=2, pad=1), p.Conv(2, 2, pad=3, bias=False)],
    p.MaxPool: [p.MaxPool(2), p.MaxPool(3, stride=2, pad=2)],
    p.AvgPool: [p.AvgPool(2), p.AvgPool(3, stride=2, pad=2)],
    p.GlobalAvgPool: [p.GlobalAvgPool()],
    p.Upsample: [p.Upsample(factor) for factor in (1, 2, 3, 7)],
}
ANY_SHAPE = {
    p.Dense: [p.Dense(3)],
    p.TreeDense: [p.TreeDense([[0, 2], 1])],
    p.ReLU: [p.ReLU()],
    p.Sigmoid: [p.Sigmoid()],
    p.Tanh: [p.Tanh()],
    p.Maxout: [p.Maxout(2), p.Maxout(5)],
    p.Dropout: [p.Dropout()],
    p.BatchNorm: [p.BatchNorm(eps=1)],
    p.Normalize: [p.Normalize(1, 2), p.Normalize([1, 2, 3, 4, 5], [5, 4, 3, 2, 1])],
    p.LocalResponseNorm: [p.LocalResponseNorm(size, k=1, alpha=3) for size in (1, 3, 4, 13)],
    p.Residual: [p.Residual([p.Tanh()]), p.Residual([p.Dense(2)], shortcut=[p.Dense(2)])],
    p.Frozen: [p.Frozen([p.BatchNorm(), p.Dense(2)])],
    p.Reshape: [p.Reshape(shape) for shape in [(-1,), (5, -1), (5, -1, 1), (-1, 1, 5)]],
    p.Concat: [p.Concat([[p.Tanh()], [], [p.Maxout(5)]]), p.Concat([[p.Dense(2)]])],
}
EVERY_LOSS = [
    *(p.Softmax(), p.SVM(), p.Regression(), p.CrossEntropy(smoothing=0.1), p.BinaryCrossEntropy()),
    *(p.ScaledRegression(range(12), 30), p.PerPixel(p.Softmax()), p.PerPixel(p.Regression())),
    *(p.PerPixel(p.BinaryCrossEntropy()), p.PerPixel(p.ScaledRegression(-4, [2, 3]))),
]


def session_of(path):
    onnxruntime = pytest.importorskip("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def assert_matches(net, tolerance=1e-4):
    p.export(randomise(net, spread=0.03), "net.onnx")
    onnx.checker.check_model("net.onnx", full_check=True)
    session, rng = session_of("net.onnx"), np.random.default_rng(0)
    for count in (1, 3):
        x = rng.uniform(-1, 1, (count, *net.input_shape)).astype(np.float32)
        (found,) = session.run(None, {"input": x})
        np.testing.assert_allclose(found, net.outputs(x), rtol=tolerance, atol=tolerance)


def scoring(shape, layers, **options):
    """Without Softmax, which would shrink a mistake."""
    return p.Net(shape, layers, loss=p.Regression(), **options)


@pytest.mark.parametrize("kind", LAYERS)
def test_every_layer(kind):
    for layer in (IMAGES_ONLY | ANY_SHAPE)[kind]:
        for shape in [IMAGE] if kind in IMAGES_ONLY else [IMAGE, (5,), (3, 5)]:
            assert_matches(scoring(shape, [layer]))


@pytest.mark.parametrize("name", p.presets.NAMES)
def test_every_preset(name):
    assert_matches(scoring((16, 24, 3), [*p.presets.get(name), p.Dense(10)]))


def test_every_loss():
    assert set(map(type, EVERY_LOSS)) == set(LOSSES)
    for loss in EVERY_LOSS:
        assert_matches(p.Net(IMAGE, [p.Conv(2, 5)], loss=loss))


@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 5e-3), ("float64", 1e-4)])
def test_other_types_become_float32(dtype, tolerance):
    layers = [p.Conv(4, 3), p.BatchNorm(), p.ReLU(), p.Dense(3)]
    assert_matches(scoring(IMAGE, layers, dtype=dtype), tolerance)


def test_residual_blocks_and_a_new_output_layer_behind_them():
    blocks = [*residual_block(5, stride=1), *residual_block(8, stride=2), p.GlobalAvgPool()]
    assert_matches(source := scoring(IMAGE, [*blocks, p.Dense(4)]))
    assert_matches(scoring(IMAGE, [p.Frozen(source.layers[:-1]), p.Dense(2)]))


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(nested_layers())
def test_random_nested_nets(layers):
    assert_matches(scoring((8, 7, 3), [*layers, p.Dense(4)]))


def test_the_graph_is_lean_and_stores_shared_weights_once():
    conv = p.Conv(5, 3, pad=1)
    assert_matches(p.Net(IMAGE, [conv, p.ReLU(), conv, p.Dropout(), p.Dense(2)]))
    graph = onnx.load("net.onnx").graph
    kinds = [node.op_type for node in graph.node]
    assert kinds == ["Transpose", "Conv", "Relu", "Conv", "Flatten", "Gemm", "Softmax"]
    assert len(graph.initializer) == 4


class Leaky(p.ReLU):
    pass


class Focal(p.Softmax):
    pass


@pytest.mark.parametrize(
    ("layers", "loss", "name"),
    [
        ([p.Residual([Leaky()])], p.Softmax(), "Leaky"),
        ([p.ReLU()], Focal(), "Focal"),
        ([p.Reshape((1, 1, 3))], p.PerPixel(Focal()), "Focal"),
    ],
)
def test_a_class_of_ones_own_is_refused_by_name(layers, loss, name):
    with pytest.raises(p.InputError, match=f"cannot export {name}"):
        p.export(p.Net((3,), layers, loss=loss), "net.onnx")
    assert not list(Path().iterdir())


def test_without_onnx_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(p.InputError, match=r"needs onnx.*\[onnx\]"):
        p.export(p.Net((3,), [p.Dense(2)]), "net.onnx")


def test_the_file_says_what_its_outputs_are():
    net = p.Net((3,), [p.Dense(2)], loss=p.ScaledRegression(5, 2))
    net.columns = ["angle", "speed"]
    p.export(net, "net.onnx")
    notes = session_of("net.onnx").get_modelmeta().custom_metadata_map
    assert (notes["task"], json.loads(notes["columns"])) == ("numbers", ["angle", "speed"])


def test_the_command(cli):
    net = p.Net(IMAGE, [p.Dense(2)])
    net.classes, net.preparation = ["fourmi", "abeille à miel"], "crop"
    Path("run").mkdir()
    for name in ("run/model.npz", "saved.npz", "misnamed.onnx"):
        p.save(net, name)
    before = Path("saved.npz").read_bytes()
    for source, written in [("run", "run/model.onnx"), ("saved.npz", "saved.onnx")]:
        assert Path(cli("export", source).out.strip()) == Path(written)
        notes = session_of(written).get_modelmeta().custom_metadata_map
        assert (json.loads(notes["classes"]), notes["preparation"]) == (net.classes, "crop")
    assert ".onnx" in cli("export", "run", "--out", "run/notes.txt").err
    assert cli("export", "run", "--out", "saved.npz").status == 1
    assert "exists already" in cli("export", "misnamed.onnx").err
    assert Path("saved.npz").read_bytes() == before
