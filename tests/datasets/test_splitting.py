"""Blocks of neighbours, groups from a column, and what little data gets."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pycnn
from pycnn import Dataset, InputError
from pycnn.datasets import load
from pycnn.datasets.splitting import at_random, in_blocks
from pycnn.loops.preparing import split_off_validation
from tests.helpers import noise, write_image

COUNTS = st.lists(st.integers(2, 3000), min_size=1, max_size=6)


def three_splits(data):
    training, validation = split_off_validation(data)
    return data.train.take(training), validation, data.test


def numbered(labels, **options):
    """Each example is its own row's number."""
    data = Dataset.from_arrays(np.arange(len(labels))[:, None], labels, **options)
    return [part.images[:, 0] for part in three_splits(data)]


@given(COUNTS)
def test_a_random_split_has_every_class_on_both_sides_in_proportion(counts):
    labels = np.repeat(range(len(counts)), counts)
    taken = np.bincount(labels[at_random(labels, len(labels) // 5)])
    for count, held in zip(counts, taken, strict=True):
        assert 0 < held < count and abs(held - count / 5) <= len(counts)


@given(COUNTS, st.integers(1, 7))
def test_blocks_keep_groups_whole_and_the_classes_in_proportion(counts, size):
    labels = np.repeat(range(len(counts)), counts).repeat(size)
    groups = np.arange(len(labels)) // size
    is_held = in_blocks(labels, groups, len(labels) // 5)
    assert not set(groups[is_held]) & set(groups[~is_held])
    for count, held in zip(counts, np.bincount(labels[is_held]) / size, strict=True):
        assert 0 < held < count and abs(held - count / 5) <= 1 + count / 40


def test_groups_that_have_several_classes_still_give_each_its_share():
    labels = np.tile([0, 0, 0, 1], 100)
    labels[::80] = 2
    is_held = in_blocks(labels, np.arange(400) // 4, 80)
    assert np.bincount(labels[is_held]) == pytest.approx([59, 20, 1], rel=0.15)


@pytest.mark.parametrize(("count", "stretches", "length"), [(400, 4, 20), (5000, 10, 100)])
def test_blocks_are_a_twentieth_or_a_hundred_and_evenly_spaced(rng, count, stretches, length):
    test = numbered(rng.normal(size=count))[2]
    starts = test[np.diff(test, prepend=-9) > 1]
    assert len(test) == stretches * length and set(np.diff(starts)) == {5 * length}


def test_sorted_numbers_are_held_out_from_every_range():
    for labels in (np.arange(500.0), -np.arange(500.0)):
        assert np.bincount(numbered(labels)[2] // 50).tolist() == [10] * 10


def test_a_rare_tag_is_in_every_split():
    labels = np.zeros((400, 2))
    labels[:, 0] = 1
    labels[:10, 1] = 1
    assert [np.sum(rows < 10) for rows in numbered(labels, task="tags")] == [7, 1, 2]


def test_frames_are_split_in_the_natural_order_of_their_names():
    for i in range(400):
        write_image(f"clips/{'ab'[i // 200]}/frame{i}.png", noise(i))

    def neighbours(split):
        parts = three_splits(load("clips", split=split))
        train, *held = ([int(Path(f).stem[5:]) for f in part.files] for part in parts)
        return [np.mean([i - 1 in train or i + 1 in train for i in frames]) for frames in held]

    assert max(neighbours("blocks")) <= 0.25 < 0.8 < min(neighbours("random"))


@pytest.mark.parametrize("task", ["classes", "numbers", "tags"])
def test_the_least_data_gets_three_splits_and_less_gets_a_message(task):
    def labels(count):
        y = np.arange(2 * count if task == "classes" else count)
        return {"classes": y % 2, "numbers": y / 7, "tags": np.eye(3)[y % 3]}[task]

    for count in range(3, 30):
        assert all(map(len, numbered(labels(count), task=task)))
    with pytest.raises(InputError, match="at least three"):
        numbered(labels(2), task=task)


def test_an_unknown_split_is_refused():
    with pytest.raises(InputError, match="blocks, random"):
        load("mnist", split="shuffled")


def write_scans(header, cells, name="{i}.png"):
    """Twenty patients, with five scans each that lie far apart in the order of the names."""
    rows = [header]
    for i in range(100):
        label = ["well", "ill"][i % 2]
        write_image(f"scans/{name.format(i=i, label=label)}", noise(i))
        rows.append(f"{i}.png,{label},{cells(i)}")
    Path("scans/labels.csv").write_text("\n".join(rows))


def is_by_patient(data):
    patients = [{int(Path(f).stem) % 20 for f in part.files} for part in three_splits(data)]
    return sum(map(len, patients)) == 20


@pytest.mark.parametrize(
    "name", ["patient_id", "PatientID", "Subjects", "patientid", "Patient No.", "ID", "case id"]
)
@pytest.mark.parametrize("files", ["{i}.png", "{label}/{i}.png"])
def test_a_column_of_ids_keeps_each_patient_in_one_split(name, files):
    write_scans(f"file,label,{name}", lambda i: f"P{i % 20}", files)
    data = load("scans")
    assert is_by_patient(data) and any(f"each {name}" in note for note in data.notes)
    assert not is_by_patient(load("scans", group="none"))
    assert not is_by_patient(load("scans", split="random"))


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("class_id", lambda i: i % 2),
        ("image_id", lambda i: 1000 + i),
        ("speed", lambda i: i % 20),
        ("width", lambda i: i % 20),
        ("patient_age", lambda i: 60 + i % 20),
        ("weight_id", lambda i: 60.5 + i % 20),
        ("study_id", lambda i: 7),
        ("patient_id", lambda i: ["", "NaN", "NA", "unknown", "-"][i % 5]),
    ],
)
def test_other_columns_are_no_groups(name, cell):
    write_scans(f"file,label,{name}", cell)
    assert load("scans").test.files == load("scans", group="none").test.files


def test_any_column_can_be_named_and_is_then_no_label():
    write_scans("file,diagnosis,person", lambda i: i % 20)
    assert is_by_patient(load("scans", group="person"))
    assert is_by_patient(load("scans/labels.csv", group="person"))
    with pytest.raises(InputError, match="--group persno needs a table"):
        load("scans", column="diagnosis", group="persno")


def test_of_nested_ids_the_coarser_is_taken_and_crossing_ones_are_a_question(cli):
    write_scans("file,label,lesion_id,patient_id", lambda i: f"L{i % 40},P{i % 20}")
    assert is_by_patient(load("scans"))
    write_scans("file,label,camera_id,patient_id", lambda i: f"C{i % 7},P{i % 20}")
    status, _, err = cli("data", "scans")
    assert status == 1 and "--group camera_id" in err and "--group patient_id" in err
    assert is_by_patient(load("scans", group="patient_id"))


def test_a_patient_with_one_number_for_all_scans_is_a_group():
    write_scans("file,state,age,patient_id", lambda i: f"{30 + i % 20},{i % 20}")
    assert is_by_patient(load("scans", task="numbers", column="age"))


def test_ids_leave_a_sources_own_splits_as_they_are():
    write_scans(
        "file,label,patient_id,split", lambda i: f"{i % 20},{'test' if i < 20 else 'train'}"
    )
    run = pycnn.train("scans", net="linear", epochs=1, progress=False)
    assert any("20 values of patient_id are on both sides" in note for note in run.data.notes)
    assert [len(run.data.train), len(pycnn.evaluate(run.net, "scans").labels)] == [80, 20]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("patient", lambda i: [f"{i % 20:03}", i % 20, f"{i % 20}.0"][i % 3]),
        ("patient", lambda i: f"{'Pp'[i % 3 > 0]}{i % 20}"),
        ("lesion_id,patient_id", lambda i: f"{i % 20},{i % 10 if i % 10 < 5 else ''}"),
        ("site_id,patient_id", lambda i: f"{i % 20 // 10},{i % 20}"),
        ("patient_id,patient_age,patient_sex", lambda i: f"{i % 20},{i % 7},{'mf'[i % 4 // 2]}"),
    ],
)
def test_ids_as_people_keep_them(header, cells):
    write_scans(f"file,label,{header}", cells)
    assert is_by_patient(load("scans"))


def test_a_folder_for_each_patient_is_a_group():
    for i in range(200):
        write_image(f"scans/{'ab'[i % 2]}/patient{i % 20}/{i}.png", noise(i))
    assert is_by_patient(load("scans", task="classes"))
    assert not is_by_patient(load("scans", task="classes", group="none"))


def test_too_few_groups_get_a_message():
    write_scans("file,label,site_id", lambda i: i // 50)
    with pytest.raises(InputError, match=r"at least three.*--group"):
        pycnn.train("scans")


def test_a_list_and_a_resumed_run_keep_the_groups(cli, blank_curves):
    def stop(step):
        raise KeyboardInterrupt

    write_scans("file,label,person", lambda i: i % 20)
    assert cli("data", "scans", "--group", "person", "--csv", "list.csv").status == 0
    assert is_by_patient(load("scans", labels="list.csv"))
    options = {"group": "person", "net": "linear", "epochs": 2, "progress": False}
    whole = pycnn.train("scans", **options)
    with pytest.raises(KeyboardInterrupt):
        pycnn.train("scans", out="run", on_step=stop, **options)
    assert cli("resume", "run").status == 0
    assert Path("run/history.csv").read_bytes() == whole.history.to_csv()
