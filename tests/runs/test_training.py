"""`pycnn.train`, early stopping and the closing notes."""

import json
import signal
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pycnn
from pycnn import BatchNorm, Dataset, Dense, InputError, ReLU, plots
from pycnn.loops.preparing import validation_indices
from tests.helpers import stripes, stripes_data, weights, write_npz

NOISE = ["noise.npz", "--net", "Dense(64), BatchNorm, ReLU", "--epochs", 12, "--lr", 0.03]


@pytest.fixture
def noise(rng):
    """Labels that can only be learned by heart."""
    np.savez("noise.npz", x_train=rng.integers(256, size=(200, 6, 6)), y_train=np.arange(200) % 2)


def learned(net):
    return [array.tobytes() for array in net.arrays().values()]


def test_the_call_gives_the_commands_weights_and_writes_nothing(cli, capsys):
    path = write_npz(shape=(16, 16, 1))
    run = pycnn.train(path, net="vgg", epochs=2, augment=True, settings={"beta1": 0.5})
    assert (
        "100%|" in (err := capsys.readouterr().err) and "3 classes: 0 (20), 1 (20), 2 (20)" in err
    )
    assert [file.name for file in Path().iterdir()] == [path] and run.folder is None
    flags = "--net vgg --epochs 2 --augment --set beta1=0.5 --out run --json"
    record = cli("train", path, *flags.split()).json()
    assert learned(run.net) == learned(pycnn.load("run"))
    assert run.history == pycnn.History.load("run/history.csv")
    assert run.test_accuracy == record["test_accuracy"] and record["weight_decay"] > 0
    assert f"{run.test_accuracy:.0%} of 12 examples" in repr(run) and "2 whole" in repr(run.history)


def test_plain_gives_the_same_up_to_rounding_and_uses_no_fast_kernel(cli, monkeypatch):
    flags = ["train", write_npz(), "--net", "keras", "--trainer", "sgd", "--epochs", 1, "--out"]
    assert cli(*flags, "fast").status == 0
    monkeypatch.setattr("pycnn.net.net.run_kernels", None)
    assert cli(*flags, "plain", "--plain").status == cli("resume", "plain").status == 0
    assert_allclose(weights(pycnn.load("fast")), weights(pycnn.load("plain")), atol=1e-5)


def test_objects_in_place_of_names_still_make_a_run_folder(cli):
    options = {"net": [Dense(4), ReLU()], "trainer": pycnn.SGD, "epochs": np.int64(1)}
    run = pycnn.train(stripes_data(), **options, out="run", progress=False)
    assert json.loads(Path("run/run.json").read_text())["net"] == "Dense(units=4), ReLU()"
    assert learned(pycnn.load(run.folder)) == learned(run.net)
    assert "name the data" in cli("evaluate", "run").err and "--data" in cli("resume", "run").err
    assert cli("resume", "run", "--data", write_npz()).status == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [({"lr": 0.1}, "learning_rate"), ({"size": 8}, "datasets.load"), ({"patience": 0}, "patience")],
)
def test_a_slip_names_the_fix(options, message):
    with pytest.raises(InputError, match=message):
        pycnn.train(stripes_data(), **options)


def test_the_default_net_trains_on_8_by_8():
    assert pycnn.train(stripes_data(shape=(8, 8, 1)), epochs=9, progress=False).test_accuracy == 1


def test_a_learning_rate_that_is_given_twice_gets_a_note(cli):
    outcome = cli(
        "train", write_npz(), "--epochs", 1, "--lr", 1, "--set", "learning_rate=0.01", "--json"
    )
    assert outcome.json()["learning_rate"] == 0.01 and "note: --lr is not used" in outcome.err


def test_overfitting_gets_a_note_and_learning_does_not(cli, noise):
    assert "overfits" in (err := cli("train", *NOISE).err) and "--patience" in err
    assert "overfits" not in cli("train", write_npz(), "--net", "mlp", "--epochs", 12).err


def test_early_stopping_leaves_the_best_epoch_of_the_full_schedule(cli, noise):
    by_epoch = []
    options = {"net": [Dense(64), BatchNorm(), ReLU()], "epochs": 12, "progress": False}
    options["learning_rate"] = 0.03

    def on_step(step):
        by_epoch.extend([learned(pycnn.last_run().net)] * step.ends_epoch)

    whole = pycnn.train("noise.npz", **options, on_step=on_step)
    losses = whole.history.curve("val_loss")[1]
    end = next(n for n in range(3, 13) if losses[:n].argmin() == n - 3)

    for command in (["train", *NOISE, "--patience", 2, "--out", "run"], ["resume", "run"]):
        record = cli(*command, "--json").json()
        assert (record["status"], record["best_epoch"]) == ("finished", end - 2) and end < 12
        assert record["val_accuracy"] == whole.history.epochs()[end - 3]["val_accuracy"]
        assert len(pycnn.History.load("run/history.csv").epochs()) == end
        assert learned(pycnn.load("run")) == by_epoch[end - 3]


def test_the_checkpoint_holds_the_best_epoch(cli, noise):
    options = {"net": NOISE[2], "epochs": 12, "patience": 2, "progress": False}
    options["learning_rate"] = 0.03
    whole = pycnn.train("noise.npz", **options)

    def press(step):
        if step.number == len(whole.history) - 1:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        pycnn.train("noise.npz", **options, out="run", on_step=press)
    assert cli("resume", "run").status == 0 and learned(pycnn.load("run")) == learned(whole.net)


def test_the_accuracy_column_is_that_of_the_batch():
    x, y = np.eye(2)[np.arange(100) % 2], [0, 1, 0, 0] * 25
    data, net = Dataset.from_arrays(x, y, split="random"), pycnn.Net((2,), [Dense(2)])
    net.params[0].value[...] = np.eye(2)
    history = pycnn.fit(pycnn.SGD(net, learning_rate=0), data, epochs=1)
    training = data.train.take(validation_indices(data)[0])
    assert history.last("accuracy") == np.mean(training.images.argmax(axis=1) == training.labels)


def test_a_loss_and_a_function_in_place_of_names(cli):
    seen, options = [], {"net": "linear", "epochs": 1, "progress": False, "out": "run"}
    with pytest.warns(UserWarning, match="cannot be resumed"):
        run = pycnn.train(
            write_npz(), loss=pycnn.SVM(), augment=lambda x, rng: seen.extend(x) or x, **options
        )
    assert type(run.net.loss) is pycnn.SVM and len(seen) == 45
    assert "by a function" in cli("resume", "run").err and cli("evaluate", "run").status == 0


def test_ctrl_c_in_python_loses_nothing():
    options = {"net": "mlp", "epochs": 2, "progress": False}
    whole = pycnn.train(stripes_data(), **options)
    with pytest.raises(KeyboardInterrupt) as stopped:
        pycnn.train(stripes_data(), **options, on_step=lambda _: signal.raise_signal(signal.SIGINT))
    run = stopped.value.run
    assert run is pycnn.last_run() and len(run.history) == 1
    run.finish(progress=False)
    assert learned(run.net) == learned(whole.net)


def test_a_run_serves_wherever_its_net_or_its_history_does():
    run = pycnn.train(stripes_data(), net="Conv(2, 3)", epochs=3, progress=False)
    x = run.data.test.images
    assert (
        pycnn.evaluate(run).accuracy == pycnn.evaluate(run, run.data).accuracy == run.test_accuracy
    )
    assert [int(p.label) for p in pycnn.predict(run, x)] == run.net.predict(x).tolist()
    pycnn.save(run, "net.npz"), pycnn.export(run, "net.onnx")
    assert learned(pycnn.load("net.npz")) == learned(pycnn.transfer(run, run.data))
    for name in ("loss_curves", "vitals", "filters", "confusion", "answers", "samples"):
        assert getattr(plots, name)(run).axes
    for plot in (plots.activations, plots.saliency, plots.grad_cam):
        assert plot(run, x[0]).axes


def test_uneven_classes_get_a_note_a_baseline_and_weights(cli):
    np.savez("uneven.npz", x_train=stripes(100)[0], y_train=np.arange(100) % 5 == 0)
    train = ["train", "uneven.npz", "--net", "linear", "--epochs", 1, "--json"]
    outcome = cli(*train)
    assert outcome.json()["baseline_measures"]["accuracy"] == 0.8 and "--balance" in outcome.err
    assert "uneven:" not in cli(*train, "--balance", "--smoothing", 0.2, "--out", "run").err
    assert pycnn.load("run").loss == pycnn.CrossEntropy(smoothing=0.2, weights=[0.625, 2.5])
    assert "softmax" in cli(*train, "--balance", "--loss", "svm").err


def test_statistics_that_lag_are_not_called_overfitting():
    net, (x, y) = [BatchNorm(momentum=0.001), Dense(16), ReLU()], stripes(300)
    run = pycnn.train(Dataset.from_arrays(x // 20 + 200, y), net=net, epochs=4, progress=False)
    assert "running statistics lag" in run.notes[-2] and "overfit" not in " ".join(run.notes)


def test_predictions_follow_the_losss_outputs():
    class Lowest(pycnn.Softmax):
        def outputs(self, scores):
            return super().outputs(-scores)

        def loss(self, scores, y):
            losses, dscores = super().loss(-scores, y)
            return losses, -dscores

    run = pycnn.train(stripes_data(), net="linear", loss=Lowest(), epochs=20, progress=False)
    assert run.test_accuracy == run.history.last("val_accuracy") == 1
    (found,) = pycnn.predict(run, x := run.data.test.images[0])
    assert found.confidence == pytest.approx(run.net.outputs(x).max())


def test_a_sample_of_a_runs_data_gets_a_validation_split_of_its_own():
    data = pycnn.train("mnist", net="linear", limit=3000, epochs=1, progress=False).data
    assert [len(indices) for indices in validation_indices(data.limit(300))] == [270, 30]
