import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pycnn
from pycnn import Adam, BatchNorm, Conv, Dense, Frozen, GlobalAvgPool, InputError, Net, ReLU
from pycnn.loops import preparing
from pycnn.models.pretrained import WEIGHTS
from tests.helpers import (
    TESTS,
    count_frozen_examples,
    stripes_data,
    weights,
    why_no_pretrained_net,
    write_folders,
    write_image,
    write_npz,
)

pytestmark = pytest.mark.usefixtures("blank_curves")

HIDDEN = [Conv(4, 3, bias=False), BatchNorm(), ReLU()]
THREE, TWO = stripes_data(), stripes_data(classes=2, seed=1)


@pytest.fixture(scope="module")
def trained():
    return pycnn.train(THREE, net=HIDDEN, epochs=3, progress=False).net


@pytest.fixture(scope="module")
def resnet18():
    if reason := why_no_pretrained_net():
        pytest.skip(reason)
    return pycnn.pretrained("resnet18")


def changed(net, old):
    return {n for n, a in net.arrays().items() if not np.array_equal(a, old.arrays()[n])}


@pytest.mark.parametrize(
    ("fine_tune", "learning"),
    [(False, set()), (True, {"conv1.weights", "batchnorm1.scale", "batchnorm1.shift"})],
)
def test_what_is_kept_and_what_learns(trained, fine_tune, learning):
    net, output = (
        pycnn.transfer(trained, TWO, fine_tune=fine_tune),
        {"dense1.weights", "dense1.biases"},
    )
    assert changed(net, trained) == output and net.classes == ["0", "1"]
    assert isinstance(net.layers[0], Frozen) != fine_tune == net["batchnorm1"].fixed_statistics
    pycnn.fit(Adam(net, batch_size=8), TWO, epochs=3)
    assert changed(net, trained) == output | learning and pycnn.evaluate(net, TWO).accuracy == 1
    assert not trained["batchnorm1"].fixed_statistics


def test_the_same_classes_keep_the_output_layer_through_any_number_of_transfers(trained):
    net = pycnn.transfer(pycnn.transfer(trained, THREE), THREE, fine_tune=True)
    assert not changed(net, trained) and not any(param.frozen for param in net.params)


def test_another_size_needs_a_net_that_pools_it_away(trained):
    larger = stripes_data(shape=(20, 20, 1))
    pooled = Net(THREE.shape, [*HIDDEN, GlobalAvgPool(), Dense(5)])
    assert pycnn.transfer(pooled, larger).input_shape == (20, 20, 1)
    for net, data in [(trained, larger), (pooled, stripes_data(shape=(12, 12, 3)))]:
        with pytest.raises(InputError, match=r"takes \(12, 12, 1\)"):
            pycnn.transfer(net, data)


def test_frozen_layers_see_each_image_once_and_that_changes_nothing(trained, monkeypatch):
    seen, found = count_frozen_examples(monkeypatch), []
    for max_bytes, passes in [(2**30, 1), (0, 4)]:
        monkeypatch.setattr(preparing, "MAX_FEATURE_BYTES", max_bytes)
        seen.clear()
        pycnn.fit(pycnn.SGD(net := pycnn.transfer(trained, TWO), batch_size=8), TWO, epochs=4)
        assert sum(seen) == passes * len(TWO.train)
        found.append(weights(net))
    assert_allclose(*found, atol=1e-5)


def test_from_a_run_sets_the_size_and_colour_and_the_rest_works_as_ever(cli):
    assert (
        cli("train", write_npz(), "--net", "Conv(4, 3), ReLU", "--epochs", 2, "--out", "a").status
        == 0
    )
    write_folders(shape=(30, 40, 3))
    record = cli("train", "images", "--from", "a", "--epochs", 20, "--out", "b", "--json").json()
    assert (record["source"], record["size"], record["test_accuracy"]) == ("a", [12, 12], 1)
    comparison = cli(
        "compare", "images", "--from", "a", "--lr", 0.01, "--epochs", 1, "--seeds", 1, "--json"
    )
    assert comparison.json()[0]["net"] == "trained net"
    Path("a").rename("gone")  # the model is whole
    assert [cli(command, "b").status for command in ("resume", "evaluate", "plot")] == [0, 0, 0]


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--fine-tune", "--from"), ("--from a --net mlp", "leave out --net"), ("--net .", "--from .")],
)
def test_flags_that_do_not_go_together(cli, flags, message):
    assert message in cli("train", write_npz(), *flags.split()).err


def test_resnet18_scores_as_in_pytorch(resnet18):
    row, column, channel = np.indices((224, 224, 3))
    x = ((row * (channel + 1) + column**2 // 40) % 256).astype(np.uint8)
    expected = json.loads((TESTS / "reference/pytorch_resnet18.json").read_text())["scores"]
    for count in (1, 8):  # which take different algorithms
        assert_allclose(resnet18.scores([x] * count), [expected] * count, rtol=0, atol=1e-3)
    assert resnet18.classes[309] == "bee" and len(set(resnet18.classes)) == 1000


def test_resnet18_from_the_command(cli, resnet18):
    write_folders(shape=(50, 70, 1))
    outcome = cli("train", "images", "--from", "resnet18", "--size", 64, "--out", "run", "--json")
    assert outcome.json()["test_accuracy"] == 1 and "Apache" in outcome.err
    net = pycnn.load("run")
    assert (net.input_shape, net.preparation) == ((64, 64, 3), "resize")
    assert_array_equal(net["conv20"].params[0].value, resnet18["conv20"].params[0].value)
    outcome = cli("predict", "resnet18", write_image("photo.jpg", np.zeros((60, 80, 3), "u1")))
    assert outcome.out.count("%") == 5 and "Apache" in outcome.err


@pytest.mark.parametrize(("online", "message"), [(False, "pycnn.save"), (True, "damaged; delete")])
def test_no_network_or_a_damaged_file_names_the_fix(online, message, monkeypatch):
    def download(repository, name, revision):
        assert (repository, name, revision) == WEIGHTS[:3]
        if not online:
            raise ConnectionError("no route")
        Path(name).write_text("cut off")
        return name

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: "cached")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(InputError, match=message):
        pycnn.pretrained("resnet18")


def test_what_follows_the_output_layer_goes_with_it():
    net = Net(THREE.shape, [Dense(5), ReLU(), Dense(10), BatchNorm()])
    assert pycnn.transfer(net, THREE).shapes == [(5,), (3,)]


def test_a_run_is_trained_further_with_its_own_loss_and_pixels():
    np.savez("dim.npz", x_train=THREE.train.images // 16, y_train=THREE.train.labels)
    options = {"epochs": 1, "progress": False}
    old = pycnn.train(
        pycnn.datasets.load("dim.npz", pixel_max=255), net="mlp", loss="svm", **options
    )
    new = pycnn.train("dim.npz", source=old.net, fine_tune=True, **options)
    assert type(new.net.loss) is pycnn.SVM and new.data.train.images.max() == 15


def test_arrays_that_were_not_redrawn_as_digits_are_not_in_predict_either(reader):
    path = write_npz(shape=(28, 28, 1))
    run = pycnn.train(path, source=reader, epochs=20, learning_rate=0.05, progress=False)
    labels = [int(prediction.label) for prediction in pycnn.predict(run.net, run.data.test.images)]
    assert labels == run.net.predict(run.data.test.images).tolist()


def test_a_run_from_a_digit_reader_keeps_its_preparation_and_resumes(cli, reader, mnist):
    pycnn.save(reader, "digits.npz")
    for i in range(20):  # half of them are empty boxes, so the data does not look like digits
        ink = np.pad(mnist.train.images[i, ..., 0], (0, 30)) * (i % 2)
        write_image(f"boxes/{'ab'[i % 2]}/{i}.png", 255 - ink.astype(np.uint8))
    assert cli("train", "boxes", "--from", "digits.npz", "--epochs", 1, "--out", "run").status == 0
    assert pycnn.load("run").preparation == "digit"
    assert cli("resume", "run").status == cli("evaluate", "run").status == 0


def test_whole_images_in_place_of_a_crop(trained):
    net = pycnn.transfer(trained, THREE)
    net.preparation, options = "crop", {"epochs": 1, "progress": False}
    for whole, preparation in [(False, "crop"), (True, "resize")]:
        run = pycnn.train(write_folders(shape=(12, 40, 1)), source=net, whole=whole, **options)
        assert run.net.preparation == preparation
        assert any("--whole" in note for note in run.data.notes) != whole


def test_a_colour_net_sees_a_grey_image_as_three_equal_channels():
    colour = stripes_data(shape=(12, 12, 3))
    net = pycnn.train(colour, net=HIDDEN, epochs=1, progress=False).net
    grey = THREE.test.images
    assert_allclose(pycnn.transfer(net, THREE).scores(grey), net.scores(grey.repeat(3, 3)), 1e-4)


def masks_of(shape):
    images = stripes_data(shape=shape).train.images[:12]
    return pycnn.Dataset.from_arrays(images, images[..., 0] > 200, task="masks")


@pytest.mark.parametrize("fine_tune", [False, True])
def test_resnet18_is_the_encoder_of_a_unet_that_saves_and_exports(resnet18, fine_tune):
    data = masks_of((32, 64, 1))
    net = pycnn.transfer(resnet18, data, fine_tune=fine_tune)
    x = data.test.images
    classifier = Net((32, 64, 3), [Frozen(resnet18.layers[:-1])])
    assert_allclose(
        net.activations(x)["relu17"], classifier.activations(x.repeat(3, 3))["relu17"], atol=1e-5
    )
    assert net["batchnorm20"].fixed_statistics == fine_tune
    assert not net["batchnorm21"].fixed_statistics
    pycnn.fit(Adam(net, batch_size=4, learning_rate=0.01), data, epochs=1)
    moved = abs(net["conv20"].params[0].value - resnet18["conv20"].params[0].value).max()
    assert 0 < moved < 0.001 if fine_tune else moved == 0
    pycnn.save(net, "unet.npz")
    assert_array_equal(pycnn.load("unet.npz").scores(x), net.scores(x))
    pycnn.export(net, "unet.onnx")
    session = pytest.importorskip("onnxruntime").InferenceSession("unet.onnx")
    assert_allclose(session.run(None, {"input": np.float32(x / 255)})[0], net.outputs(x), atol=1e-4)


def test_a_unet_takes_the_stages_that_halve_the_image_exactly(resnet18, trained):
    with pytest.warns(UserWarning, match="multiples of 32"):
        net = pycnn.transfer(resnet18, masks_of((24, 40, 3)))
    assert "upsample3" in net and "upsample4" not in net and net.shapes[-1] == (24, 40, 2)
    with pytest.warns(UserWarning), pytest.raises(InputError, match="cannot be in a U-Net"):
        pycnn.transfer(trained, masks_of((12, 12, 1)))
