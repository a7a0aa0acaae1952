"""A net remembers what it was trained on, and no test or validation score includes that."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import pycnn
from pycnn import Dataset, InputError
from pycnn.loops.preparing import split_off_validation
from pycnn.runs.starting import resumed_run
from pycnn.support.errors import PycnnWarning
from tests.helpers import TESTS, bars, noise, weights, write_image

pytestmark = pytest.mark.usefixtures("blank_curves")

QUICK = {"net": "Conv(2, 3), GlobalAvgPool", "epochs": 1, "progress": False}


def add_photos(numbers, folder="photos"):
    for i in numbers:
        image = Image.fromarray(noise(i, (6, 6, 3))).resize((24, 24))
        write_image(f"{folder}/{'ab'[i % 2]}/{i}.png", image)


def trained_and_held_out(run, name=lambda part: part.files):
    training, validation = split_off_validation(run.data)
    return {*name(run.data.train.take(training))}, {*name(validation), *name(run.data.test)}


def test_copies_flatter_a_random_split_and_not_the_default(rng):
    order = rng.permutation(600) % 200
    np.savez("copies.npz", x_train=noise(0, (200, 12, 12))[order], y_train=order % 2)
    options = {"net": "mlp", "epochs": 15, "progress": False}
    assert pycnn.train("copies.npz", split="random", **options).test_accuracy > 0.8
    assert pycnn.train("copies.npz", **options).test_accuracy < 0.65


def test_other_data_is_scored_without_the_training_images_and_their_copies(cli):
    add_photos(range(40))
    trained = trained_and_held_out(pycnn.train("photos", out="run", size=12, **QUICK))[0]
    add_photos(range(50), "other")
    for file in sorted(trained)[:3]:
        Image.open(f"photos/{file}").save(f"other/{file}.jpg", quality=90)
    bare = shutil.copy("run/model.npz", "bare.npz")
    for model in ("run", bare):
        outcome = cli("evaluate", model, "other", "--json")
        assert outcome.json()["examples"] == 50 - len(trained)
        assert f"{len(trained) + 3} of the 53 test examples are left out" in outcome.err


def test_a_test_folder_loses_copies_of_training_images_and_nothing_else(cli):
    add_photos(range(40))
    trained = trained_and_held_out(pycnn.train("photos", out="run", **QUICK))[0]
    add_photos(range(40, 60), "new")
    outcome = cli("evaluate", "run", "--test", "new", "--json")
    assert outcome.json()["examples"] == 20 and "cop" not in outcome.err
    Image.open(f"photos/{min(trained)}").resize((40, 40)).save("new/a/larger.jpg")
    assert cli("evaluate", "run", "--test", "new", "--json").json()["examples"] == 20


def test_if_nothing_else_is_left_it_is_called_a_training_score(cli):
    add_photos(range(40))
    run = pycnn.train("photos", out="run", **QUICK)
    add_photos((int(Path(file).stem) for file in trained_and_held_out(run)[0]), "seen")
    assert "\ntraining accuracy: " in cli("evaluate", "run", "seen").out
    assert cli("evaluate", "run", "seen", "--json").json()["is_training_score"]
    assert "\ntest accuracy: " in cli("evaluate", "run").out


def test_a_note_on_left_out_images_hides_no_other_note():
    add_photos(range(40))
    net = pycnn.train("photos", **QUICK).net
    net.params[-1].value[0] = 1000
    left_out, collapsed = pycnn.evaluate(net, "photos").notes
    assert "are left out" in left_out and "predicts one class" in collapsed


def test_a_part_is_scored_as_it_is_given():
    add_photos(range(40))
    run = pycnn.train("photos", **QUICK)
    x, y = run.data.train.images, run.data.train.labels
    scored = pycnn.evaluate(run, run.data.train)
    assert len(scored.labels) == 32 and scored.accuracy == np.mean(run.net.predict(x) == y)


@pytest.mark.parametrize("options", [{}, {"size": 10}, {"split": "random"}])
def test_going_on_from_a_model_never_scores_what_it_or_its_source_was_trained_on(cli, options):
    seen = set()
    start = {"net": QUICK["net"]}
    for generation in range(3):
        add_photos(range(40 + 15 * generation))
        run = pycnn.train("photos", **start, epochs=1, progress=False, out=f"{generation}")
        trained, held_out = trained_and_held_out(run)
        assert len(held_out) >= 12 and not held_out & seen
        seen |= trained
        bare = shutil.copy(f"{generation}/model.npz", "bare.npz")
        start = {"source": bare, "fine_tune": True, **options}
    assert cli("evaluate", 2, "--json").json()["measures"] == run.test_measures


@pytest.mark.parametrize("count", [4, 40])
def test_near_copies_in_a_test_folder_never_count_in_a_run_or_afterwards(cli, count):
    add_photos(range(40))
    first = pycnn.train("photos", **QUICK)
    add_photos(range(40, 50), "new")
    for i in range(count):
        Image.open(f"photos/{'ab'[i % 2]}/{i}.png").save(f"new/{'ab'[i % 2]}/{i}.jpg", quality=95)
    seen = {int(Path(file).stem) for file in trained_and_held_out(first)[0]}
    run = pycnn.train("photos", test="new", source=first, epochs=1, progress=False, out="run")
    scored = {int(Path(file).stem) for file in pycnn.evaluate(run).files}
    assert scored >= {*range(40, 50)} and not scored & seen
    assert cli("evaluate", "run", "--json").json()["examples"] == len(scored)


def test_the_data_of_another_run_can_be_cut_anew():
    add_photos(range(40))
    first = pycnn.train("photos", **QUICK)
    add_photos(range(40, 60))
    run = pycnn.train(pycnn.train("photos", **QUICK).data, source=first, epochs=1, progress=False)
    assert not trained_and_held_out(first)[0] & trained_and_held_out(run)[1]


def test_the_same_data_keeps_its_splits():
    add_photos(range(40))
    first = pycnn.train("photos", **QUICK)
    second = pycnn.train("photos", source=first, epochs=1, progress=False)
    assert trained_and_held_out(first) == trained_and_held_out(second)


def test_arrays_are_cut_anew_too_and_such_a_run_resumes(cli):
    def stop(step):
        raise KeyboardInterrupt

    def rows(part):
        return map(bytes, part.images)

    x, y = noise(0, (100, 8, 8)), np.arange(100) % 2
    np.savez("first.npz", x_train=x[:70], y_train=y[:70])
    np.savez("second.npz", x_train=x[::-1], y_train=y[::-1])
    first = pycnn.train("first.npz", out="first", **QUICK)
    options = {"source": "first", "epochs": 2, "progress": False}
    second = pycnn.train("second.npz", **options)
    assert not trained_and_held_out(first, rows)[0] & trained_and_held_out(second, rows)[1]
    with pytest.raises(KeyboardInterrupt):
        pycnn.train("second.npz", out="run", on_step=stop, **options)
    assert cli("resume", "run", "--json").json()["test_measures"] == second.test_measures
    assert weights(pycnn.load("run")).tolist() == weights(second.net).tolist()


def test_too_few_unseen_images_get_a_message():
    add_photos(range(40))
    run = pycnn.train("photos", **QUICK)
    add_photos((int(Path(file).stem) for file in trained_and_held_out(run)[0]), "seen")
    with pytest.raises(InputError, match="too few to score on"):
        pycnn.train("seen", source=run)


def test_fit_validates_without_what_an_earlier_fit_trained_on():
    x, y = noise(0, (100, 4)), np.arange(100) % 2
    net = pycnn.Net((4,), [pycnn.Dense(2)])
    data = Dataset.from_arrays(x, y)
    validation = split_off_validation(data)[1]
    earlier = Dataset(validation.take(np.arange(3)), data.test, data.classes, val=data.test)
    pycnn.fit(pycnn.Adam(net), earlier, epochs=1)
    with pytest.warns(PycnnWarning, match="3 of the 8 validation examples are left out"):
        history = pycnn.fit(pycnn.Adam(net), data, epochs=1)
    rest = validation.images[3:], validation.labels[3:]
    assert history.last("val_loss") == pytest.approx(net.cost(*rest))


@pytest.mark.parametrize("sample", ["1", "2"])
def test_a_run_of_an_earlier_format_is_known_by_its_data(cli, sample):
    shutil.copytree(TESTS / "formats" / sample, ".", dirs_exist_ok=True)
    old = pycnn.datasets.load("data.npz", split="random")
    seen = old.train.take(split_off_validation(old)[0])
    np.savez("seen.npz", x_train=seen.images, y_train=seen.labels)
    assert cli("evaluate", "finished", "seen.npz", "--json").json()["is_training_score"]
    run = pycnn.train("data.npz", source="finished", epochs=1, progress=False)
    assert not np.isin(run.data.test.hashes, seen.hashes).any()
    bare = shutil.copy("finished/model.npz", "bare.npz")
    assert "does not record what it was trained on" in cli("evaluate", bare, "seen.npz").err


def test_an_earlier_run_is_known_by_its_list_although_an_image_is_gone(cli):
    shutil.copytree(TESTS / "formats/3", ".", dirs_exist_ok=True)
    rows = [row.split(",") for row in Path("finished/files.csv").read_text().splitlines()]
    Path("data", next(row[0] for row in rows if row[-1] == "test")).unlink()
    found = cli("evaluate", "finished", "--json").json()
    assert found["examples"] == sum(row[-1] == "test" for row in rows) - 1


def test_numbers_in_other_units_are_scaled_anew():
    x, y = bars("numbers")
    for name, factor in [("metres", 1), ("millimetres", 1000)]:
        rows = [
            f"{write_image(f'{name}/{i}.png', x[i]).name},{factor * y[i, 0]}" for i in range(60)
        ]
        Path(name, "labels.csv").write_text("\n".join(["file,length", *rows]))
    first = pycnn.train("metres", task="numbers", **QUICK)
    second = pycnn.train("millimetres", task="numbers", source=first, epochs=1, progress=False)
    assert_allclose(second.net.loss.mean, second.data.train.labels.mean(axis=0))
    assert_allclose(second.net.loss.std, second.data.train.labels.std(axis=0))


@pytest.mark.parametrize(("scale", "shift"), [(255, 0), (150, 0), (5, 0), (1, 0), (4, -2)])
def test_floats_are_predicted_on_the_scale_of_training(rng, scale, shift):
    x = rng.random((40, 6, 6)) * scale + shift
    pycnn.save(pycnn.train(Dataset.from_arrays(x, [0, 1] * 20), **QUICK), "net.npz")
    net = pycnn.load("net.npz")
    for batch in (x[:5], x[:5, ..., None], x[:5] / 300):
        expected = net.outputs(batch.reshape(5, 6, 6, 1)).max(axis=1)
        assert_allclose([p.confidence for p in pycnn.predict(net, batch)], expected, rtol=1e-5)
    if scale in (1, 150, 255):  # bytes are brought to the scale of the floats
        pixels = np.uint8(x[0] * 255 if scale == 1 else x[0])
        (found,) = pycnn.predict(net, write_image("one.png", pixels))
        assert found.confidence == pytest.approx(net.outputs(x[0, ..., None]).max(), abs=0.01)


@dataclass(eq=False)
class Paired(pycnn.Trainer):
    betas: tuple = (0.9, 0.99)

    def update(self, i, j, gij, p):
        assert isinstance(self.settings[i].betas, tuple)
        p[j] -= sum(self.settings[i].betas) * self.settings[i].learning_rate * gij


def test_a_setting_that_is_a_tuple_survives_a_stop():
    def stop(step):
        raise KeyboardInterrupt

    add_photos(range(40))
    options = {**QUICK, "trainer": Paired, "settings": {"betas": (0.5, 0.25)}}
    with pytest.raises(KeyboardInterrupt):
        pycnn.train("photos", out="run", on_step=stop, **options)
    with resumed_run(Path("run"), False, None, [Paired]) as run:
        run.finish(progress=False)
    assert weights(run.net).tolist() == weights(pycnn.train("photos", **options).net).tolist()


def test_a_loop_of_ones_own_stops_when_it_diverges(rng):
    net = pycnn.Net((3,), [pycnn.Dense(4), pycnn.Dense(1)], loss=pycnn.Regression())
    trainer = pycnn.SGD(net, learning_rate=100)
    with pytest.raises(pycnn.DivergedError):
        for _ in range(100):
            net.forward(rng.normal(size=(8, 3)), training=True)
            net.backward(rng.normal(size=8))
            trainer.step()
