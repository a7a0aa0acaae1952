"""Cross-validation, comparing finished runs, ties, and the report."""

import csv
import json
import re
import shlex
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import pycnn
from pycnn import Conv, Dataset, InputError, ReLU, plots
from pycnn.runs import folds
from pycnn.runs.comparison import Candidate, Comparison
from pycnn.tasks import TASKS
from tests.helpers import TESTS, count_frozen_examples, stripes, stripes_data, weights, write_image

pytestmark = pytest.mark.usefixtures("blank_curves")

QUICK = {"net": "linear", "epochs": 1, "progress": False}
FLAGS = ["--net", "Conv(2, 3), ReLU", "--epochs", 2]
HOSTILE = "<img src=x onerror=a> & co"


@pytest.fixture
def noise(rng):
    """Twenty patients with three images each, and labels that nothing predicts."""
    rows = [["file", "label", "patient_id"]]
    for i in range(60):
        write_image(f"noise/{i}&.png", rng.integers(256, size=(9, 9, 3), dtype="u1"))
        rows.append([f"{i}&.png", ["<script>", HOSTILE][i % 2], f"p{i % 20}"])
    with Path("noise/labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return "noise"


@pytest.fixture
def fold_data(monkeypatch):
    """The data of each fold that is scored."""
    seen = []
    real = folds.evaluate
    monkeypatch.setattr(folds, "evaluate", lambda net, data: seen.append(data) or real(net, data))
    return seen


@pytest.mark.parametrize("split", ["blocks", "random"])
def test_folds_test_each_image_once_and_keep_patients_whole(noise, fold_data, split):
    run = pycnn.train(noise, folds=4, split=split, **QUICK)
    tested = [file for data in fold_data for file in data.test.files]
    assert sorted(tested) == sorted(f"{i}&.png" for i in range(60)) and len(run.folds) == 4
    for data in fold_data:
        assert sorted(data.train.files + data.test.files) == sorted(tested)
        train, test = ({int(f[:-5]) % 20 for f in s.files} for s in (data.train, data.test))
        assert train.isdisjoint(test) == (split == "blocks") and 12 <= len(data.test) <= 18
    scores = [measures["accuracy"] for measures in run.folds]
    assert f"accuracy {np.mean(scores):.0%}" in run.score_lines[-1]
    assert f"deviation {np.std(scores, ddof=1):.0%}" in run.score_lines[-1]
    plain = pycnn.train(noise, split=split, **QUICK)
    assert_array_equal(weights(run.net), weights(plain.net))
    assert "--folds" in plain.notes[-1] and "--folds" not in str(run.notes)


def test_a_sources_test_split_stays_out_of_the_folds(fold_data):
    data = Dataset.from_arrays(*stripes(), *stripes(seed=1))
    pycnn.train(data, folds=3, **QUICK)
    assert sorted(np.concatenate([d.test.hashes for d in fold_data])) == sorted(data.train.hashes)
    assert {len(d.train) + len(d.test) for d in fold_data} == {60}


def test_folds_compute_frozen_features_once_and_test_only_what_the_source_has_not_seen(
    fold_data, monkeypatch
):
    images, labels = stripes(120)
    old = Dataset.from_arrays(images[:45], labels[:45])
    source = pycnn.train(old, **QUICK | {"net": [Conv(2, 3), ReLU()]}).net
    counts = count_frozen_examples(monkeypatch)
    pycnn.train(Dataset.from_arrays(images, labels), source=source, folds=3, progress=False)
    tested = np.concatenate([data.test.hashes for data in fold_data])
    assert sum(counts) == 120 and len(tested) == 120 - len(source.trained_on)
    assert not np.isin(tested, source.trained_on).any()


@pytest.mark.parametrize(("count", "message"), [(1, "2 or more"), (25, "too few blocks")])
def test_a_number_of_folds_that_cannot_be_is_refused(noise, count, message):
    with pytest.raises(InputError, match=message):
        pycnn.train(noise, folds=count, out="run", **QUICK)
    assert not Path("run").exists()


def test_folds_that_were_stopped_resume_to_the_same_end(cli, noise, monkeypatch):
    whole = cli("train", noise, *FLAGS, "--folds", 3, "--json").json()
    answers = [folds.evaluate]

    def stop_in_the_second(*args):
        if not answers:
            raise KeyboardInterrupt
        return answers.pop()(*args)

    with monkeypatch.context() as patch:
        patch.setattr(folds, "evaluate", stop_in_the_second)
        assert cli("train", noise, *FLAGS, "--folds", 3, "--out", "run").status == 130
    assert json.loads(Path("run/run.json").read_text())["folds"] == [whole["folds"][0], None, None]
    resumed = cli("resume", "run", "--json").json()
    for key in ("folds", "test_measures", "test_interval"):
        assert resumed[key] == whole[key]
    assert cli("evaluate", "run", "--json").json()["interval"] == whole["test_interval"]


def test_finished_runs_are_compared_on_the_same_test_images_only(cli):
    data = stripes_data(count=600)
    good = pycnn.train(data, out="good", **QUICK | {"epochs": 3})
    pycnn.train(data, out="same", seed=1, **QUICK | {"epochs": 2})
    bad = pycnn.train(data, out="bad", learning_rate=1e-9, **QUICK)
    rows = cli("compare", "bad", "good", "same", "--json", "--out", "out").json()
    assert [(row["name"], row["epochs"], row["tie"]) for row in rows] == [
        ("good", 3, "1 to 2"),
        ("same", 2, "1 to 2"),
        ("bad", 1, None),
    ]
    assert (rows[0]["score"], rows[0]["interval"]) == (1, good.test_interval)
    assert sorted(file.name for file in Path("out").iterdir()) == ["ranking.csv", "scores.png"]
    assert pycnn.compare_runs([bad, good])[0]["name"] == "good"
    pycnn.train(stripes_data(seed=1), out="other", **QUICK)
    for words, message in [
        ("good other", "different test images"),
        ("good", "two or more"),
        ("good nowhere", "not a finished run"),
        ("good bad --epochs 3", "--epochs is for training"),
    ]:
        assert message in cli("compare", *words.split()).err


def test_a_run_of_an_earlier_format_is_scored_again_to_be_compared(cli):
    shutil.copytree(TESTS / "formats/3", "old")
    assert cli("resume", "old/finished").status == 0
    record = json.loads(Path("old/finished/run.json").read_text())
    interval = record.pop("test_interval")
    del record["test_hash"]
    shutil.copytree("old/finished", "old/again")
    Path("old/finished/run.json").write_text(json.dumps(record))
    rows = cli("compare", "old/finished", "old/again", "--json").json()
    assert [row["interval"] for row in rows] == [interval, interval]


def candidate(name, wrong, loss):
    """With three seeds on 40 examples, of which each seed gets the first few wrong."""
    made = Candidate(name, "Adam", "lenet", 0.1)
    for count in wrong:
        is_right = np.arange(40) >= count
        row = {"epoch": 1, "val_loss": loss, "val_accuracy": is_right.mean()}
        made.histories.append(pycnn.History([row]))
        made.jackknives.append((is_right.sum() - is_right) / 39)
    return made


def test_a_lead_of_a_third_of_an_image_is_a_tie_that_the_loss_decides():
    candidates = [
        candidate("hasty", [4, 4, 3], loss=1.5),
        candidate("poor", [14, 14, 14], loss=0.1),
        candidate("steady", [4, 4, 4], loss=0.5),
    ]
    comparison = Comparison(candidates, TASKS["classes"], {"accuracy": 0.5}, 40)
    found = [(row["rank"], row["name"], row["tie"]) for row in comparison.ranking()]
    assert found == [(1, "steady", "1 to 2"), (2, "hasty", "1 to 2"), (3, "poor", None)]
    assert re.search(r"steady .* 90% +\d+% to \d+% .* 1 to 2", comparison.table())


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.images, self.texts = set(), {}, []
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            self.images[dict(attributes)["alt"]] = dict(attributes)["src"]

    def handle_data(self, text):
        self.texts.append(text)


def test_the_report_stands_alone_keeps_names_as_text_and_repeats_its_run(cli, noise):
    flags = [*FLAGS, "--folds", 2, "--augment", "--set", "beta1=0.5", "--warmup", 0, "--gray"]
    record = cli("train", noise, *flags, "--out", "run", "--json").json()
    assert cli("show", "run").status == 0
    page = Page("run/show/report.html")
    assert page.tags.isdisjoint({"script", "link", "a", "iframe"})
    assert {"confusion", "roc", "loss", "accuracy", "image", "Grad-CAM"} <= page.images.keys()
    assert all(source.startswith("data:image/png;base64,") for source in page.images.values())
    assert {"<script>", HOSTILE, "balanced_accuracy", "Cross-validation"} <= set(page.texts)
    assert any(re.fullmatch(r"\d+&\.png", text) for text in page.texts)
    command = next(text for text in page.texts if text.startswith("pycnn train"))
    words = shlex.split(command.replace("\\", "/"))[1:]
    assert cli(*words, "--out", "again", "--json").json()["folds"] == record["folds"]
    assert_array_equal(weights(pycnn.load("again")), weights(pycnn.load("run")))


def test_a_report_from_python_needs_no_images(rng):
    data = Dataset.from_arrays(rng.random((40, 3)), rng.random(40))
    pycnn.report(pycnn.train(data, **QUICK), "report.html")
    page = Page("report.html")
    assert page.images.keys() == {"scatter", "loss", "mae"} and "rmse" in page.texts


def test_probabilities_are_a_column_for_each_class(cli, noise):
    run = pycnn.train(noise, out="run", **QUICK)
    assert cli("predict", "run", noise, "--probabilities", "--csv", "p.csv").status == 0
    header, *rows = csv.reader(Path("p.csv").read_text().splitlines())
    assert header == ["file", "label", "confidence", *run.net.classes]
    expected = run.net.outputs(np.asarray(Image.open(rows[0][0])))[0]
    assert_allclose(np.array(rows[0][3:], float), expected, atol=1e-6)
    assert HOSTILE in cli("predict", "run", rows[0][0], "--probabilities").out.splitlines()[0]
    assert "learned masks" in cli("predict", "run", noise, "--overlay", "--out", "x").err


def test_masks_are_drawn_over_their_images_at_full_size(cli):
    images = stripes(30, shape=(8, 8, 1))[0]
    data = Dataset.from_arrays(images, images[..., 0] > 200, task="masks")
    pycnn.train(data, net=[], epochs=30, learning_rate=1, out="run", progress=False)
    write_image("big.png", images[0].repeat(3, axis=0).repeat(2, axis=1))
    assert cli("predict", "run", "big.png", "--out", "out", "--overlay").status == 0
    mask, overlay = (np.asarray(Image.open(f"out/big{end}.png")) for end in ("", ".overlay"))
    assert overlay.shape == (24, 16, 3) and mask[:3].all() and not mask[3:].any()
    assert_array_equal(overlay[..., 0] > overlay[..., 2], mask)  # class 1 is red, and 0 is blue
    outcome = cli("predict", "run", "big.png", "out/big.overlay.png", "--out", "x", "--overlay")
    assert "NAME.overlay" in outcome.err and not Path("x").exists()
    assert "--out DIR" in cli("predict", "run", "big.png", "--overlay").err
    assert "classes and tags" in cli("predict", "run", "big.png", "--probabilities").err
    assert "predictions.png" in cli("show", "run", "--image", "big.png").out


def test_grad_cam_takes_a_class_for_each_image(reader, mnist):
    x = mnist.test.images[:2]

    def heatmaps(label):
        return [ax.images[-1].get_array() for ax in plots.grad_cam(reader, x, label).axes[2:]]

    assert_array_equal(heatmaps(np.array([3, 8])), [heatmaps(3)[0], heatmaps("8")[1]])
    with pytest.raises(InputError, match="one for each of the 2"):
        heatmaps([1, 2, 3])


def test_the_roc_plot_encloses_the_auc(noise):
    e = pycnn.evaluate(pycnn.train(noise, **QUICK))
    x, y = plots.roc(e).axes[0].lines[0].get_data()
    assert np.trapezoid(y, x) == pytest.approx(e.measures["auc"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("compare mnist --from a --from=b", "--from takes one value"),
        ("train mnist --net lenet --from resnet18", "leave out --net"),
        ("train mnist --crop --whole", "give one"),
    ],
)
def test_no_flag_is_dropped_silently(cli, words, message):
    assert message in cli(*words.split()).err


def test_folds_are_even_and_have_an_interval_when_all_are_perfect():
    run = pycnn.train(stripes_data(count=50, classes=2), folds=2, **QUICK | {"epochs": 20})
    sizes = [int(re.search(r"100% of (\d+) ", line)[1]) for line in run.score_lines[-3:-1]]
    assert sum(sizes) == 50 and abs(sizes[0] - sizes[1]) <= 2
    assert re.search(r"100% \(95% interval: \d\d?% to 100%\)", run.score_lines[-1])


def test_runs_with_other_labels_for_the_same_images_are_not_compared(rng):
    x, y = rng.random((40, 3)), rng.random(40)
    runs = [pycnn.train(Dataset.from_arrays(x, y * unit), **QUICK) for unit in (1, 1, 100)]
    assert {row["name"] for row in pycnn.compare_runs(runs[:2])} == {"run 1", "run 2"}
    with pytest.raises(InputError, match="different test images or labels"):
        pycnn.compare_runs(runs)


def test_the_report_says_if_it_is_not_the_whole_run_or_not_its_test(cli, noise, monkeypatch):
    monkeypatch.setattr(plots, "save", lambda figure, path: path)
    record = pycnn.train(noise, out="run", **QUICK).record
    Path("run/run.json").write_text(json.dumps(record | {"status": "interrupted"}))
    shutil.copytree(noise, "other")
    write_image("other/0&.png", np.zeros((9, 9, 3), "u1"))
    assert cli("show", "run", "--data", "other").status == 0
    text = " ".join(Page("run/show/report.html").texts)
    assert "status is: interrupted" in text and "but from other." in text and "to train" not in text


def test_a_damaged_checkpoint_leaves_the_score_and_casts_doubt_on_the_interval(cli, noise):
    run = pycnn.train(noise, out="run", **QUICK)
    Path("run/checkpoint.npz").write_bytes(b"PK")
    outcome = cli("evaluate", "run", "--json")
    assert outcome.json()["measures"] == run.test_measures and "too narrow" in outcome.err


def test_a_test_split_without_any_tag_is_scored_and_drawn():
    images, labels = stripes()
    data = Dataset.from_arrays(
        images, np.eye(3)[labels], images // 9, np.zeros((60, 3)), task="tags"
    )
    e = pycnn.evaluate(pycnn.train(data, **QUICK | {"epochs": 9}))
    assert e.measures["map"] is None and e.rows()[0][:2] == ["tag", "count"]
    assert plots.answers(e).axes[0].tables
    no_tags = np.zeros((5, 0))
    assert TASKS["tags"].baseline(no_tags, images, no_tags)["f1"] == 0
