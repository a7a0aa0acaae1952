import json
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from pycnn import SVM, Buffer, Conv, Dense, InputError, Layer, Net, TreeDense, load, save
from pycnn.models.modelfile import to_arrays
from tests.helpers import python, weights

SHARED = Conv(2, 3, pad=1)
NET = Net((4, 4, 2), [SHARED, SHARED, TreeDense([[0, 2], 1])], loss=SVM(), seed=5)
NET.classes = ["猫", "$5", "=1+1"]
CONFIG = str(to_arrays(NET)["config"])


@dataclass
class Times(Layer):
    factor: float

    def forward(self, x, ctx):
        return x * self.factor, lambda dy: (dy * self.factor, [])


def altered(**changes):
    arrays = to_arrays(NET) | changes
    np.savez("net.npz", **{name: a for name, a in arrays.items() if a is not None})
    return "net.npz"


def test_a_new_process_gets_the_same_outputs(rng):
    net, x = load(altered()), rng.normal(size=(5, 4, 4, 2))
    net.params[0].value *= 2
    save(net, "net.npz")
    np.save("x.npy", x)
    python(
        "-c",
        "import numpy as n, pycnn; n.save('y', pycnn.load('net.npz').outputs(n.load('x.npy')))",
    )
    assert_array_equal(np.load("y.npy"), net.outputs(x))


def test_sharing_classes_and_loss_are_kept_and_numpy_can_open_it():
    save(NET, "net.npz")
    net = load("net.npz")
    assert net.layers[0] is net.layers[1] and net.classes == NET.classes and type(net.loss) is SVM
    with np.load("net.npz") as arrays:
        assert_array_equal(arrays["conv1.weights"], NET.params[0].value)


def test_multipliers_and_numpys_numbers_are_kept():
    net = Net(np.array([4, 4, 1]), [Conv(np.int64(2), np.int32(3)), TreeDense([*np.arange(2)])])
    net.params[0].rate_mul, net.params[1].l1_mul, net.params[1].l2_mul = np.float32(0.5), 2, 3
    net.classes = list(np.arange(2))
    save(net, "net.npz")
    w, b, *_ = (loaded := load("net.npz")).params
    assert (w.rate_mul, b.l1_mul, b.l2_mul, loaded.classes) == (0.5, 2, 3, ["0", "1"])


def test_a_buffer_that_begins_at_infinity_is_kept():
    class Lowest(Layer):
        def build(self, input_shape, rng):
            self.buffers = [Buffer("lowest", np.full(input_shape, np.inf))]

        def forward(self, x, ctx):
            return x, lambda dy: (dy, [])

    net = Net((2,), [Lowest(), Dense(2)])
    net.buffers[0].value[0] = 3
    save(net, "net.npz")
    assert load("net.npz", custom=[Lowest]).buffers[0].value.tolist() == [3, np.inf]


def test_a_students_layer_must_be_supplied():
    save(Net((2,), [Times(3), Dense(2)]), "net.npz")
    with pytest.raises(InputError, match=r"Times.*--code FILE\.py"):
        load("net.npz")
    assert load("net.npz", custom=[Times]).layers[0] == Times(3)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": 5}, "newer pycnn"),
        ({"config": None}, "not a pycnn model"),
        ({"config": "{"}, "damaged"),
        ({"conv1.biases": None}, "lacks 'conv1.biases'"),
        ({"conv1.biases": np.zeros(3)}, r"shape \(2,\)"),
        ({"conv1.biases": np.full(2, np.nan)}, "not finite"),
        ({"conv1.biases": np.array([{}, {}])}, "pickled"),
        ({"config": CONFIG.replace('"filters": 2', '"filters": 2000000000')}, "200 million"),
        ({"config": CONFIG.replace('"pad": 1', '"pad": 100000')}, "numbers for one example"),
        ({"config": CONFIG.replace('"Conv"', '"os.getcwd"')}, "not part of pycnn"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(changes, cause):
    with pytest.raises(InputError, match=f"net.npz.*{cause}"):
        load(altered(**changes))


def test_a_header_that_claims_terabytes_is_not_believed():
    with zipfile.ZipFile(altered(), "a") as archive, archive.open("more.npy", "w") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (10**12,)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match="too large"):
        load("net.npz")


@given(st.floats(0, 1, exclude_max=True), st.binary(min_size=1, max_size=4), st.booleans())
def test_any_damage_is_harmless_or_refused(place, patch, truncated):
    content = Path(altered()).read_bytes()
    at = int(place * len(content))
    Path("net.npz").write_bytes(
        content[:at] + patch + (b"" if truncated else content[at + len(patch) :])
    )
    with suppress(InputError):
        assert_array_equal(weights(load("net.npz")), weights(NET))


VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=3), st.lists, max_leaves=4
)


@given(st.data(), VALUES)
def test_any_description_gives_a_net_or_a_refusal(data, value):
    config = json.loads(CONFIG)
    first, _, last = config["layers"]
    entry = data.draw(
        st.sampled_from([config, first, first["options"], last["options"], config["loss"]])
    )
    entry[data.draw(st.sampled_from(sorted(entry)))] = value
    with suppress(InputError):
        assert load(altered(config=json.dumps(config))).summary()
