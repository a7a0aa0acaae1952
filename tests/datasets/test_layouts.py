"""Which folders are splits and which are classes. Each image's grey says where it belongs."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pycnn import InputError
from pycnn.datasets import load
from pycnn.datasets.context import DoubtError
from tests.datasets.trees import STRAY, TEST, VAL, assert_as_written, listed, offered, take, write
from tests.helpers import write_image

SPLITS = [
    ("train", "test"),
    ("Training", "Validation"),
    ("training_set/training_set", "test_set/test_set"),
    ("seg_train/seg_train", "seg_test/seg_test"),
    ("train/train", "test"),
    ("TrainImages", "TestImages"),
    ("trainset", "valset"),
    ("train/images", "test1"),
]
CLASSES = ["cat", "dog", "train", "test_tube", "7", "10", "ice cream", "猫", "valid"]
NAMES = ["{c}/{i}.png", "{c}/IMG_{i}.png", "{c}/day/{i}.png", "{c}/no{i}/a.png", "{c}_{i}.png"]
LITTER = ["__MACOSX/cat/{i}.png", ".cache/{i}.png", "._{i}.png"]
ASIDE = ["seg_pred/seg_pred/p{i}.png", "examples/img_{i}.png", "cover.png"]


@settings(max_examples=40)
@given(
    classes=st.lists(st.sampled_from(CLASSES), min_size=2, max_size=3, unique=True),
    splits=st.none() | st.sampled_from(SPLITS),
    name=st.sampled_from(NAMES),
    wrapper=st.sampled_from(["", "archive", "data/my set"]),
    litter=st.lists(st.sampled_from(LITTER), max_size=2),
    aside=st.lists(st.sampled_from(ASIDE), max_size=2),
)
def test_any_tree_loads_as_written_or_is_asked_about(classes, splits, name, wrapper, litter, aside):
    if name.startswith("{c}_"):
        classes = [c.replace("_", "-") for c in classes]
    with tempfile.TemporaryDirectory() as root:
        for split, grey in zip(splits or [""], [0, TEST], strict=False):
            write(str(Path(root, wrapper, split, name)), classes, grey)
        for stray in litter + (aside if splits else []):
            write(str(Path(root, wrapper, stray)), grey=STRAY)
        try:
            assert_as_written(load(root), classes, has_test=bool(splits))
        except DoubtError as doubt:
            if not {"train", "valid"} <= set(classes):  # which could as well be splits
                assert len(aside) == 2  # so that the data is under two thirds
                assert_as_written(load(root, **vars(doubt.choices[0].options)), classes, True)


@pytest.mark.parametrize(
    ("data", "rest"),
    [
        ("Dataset/{c}/{i}.png", "Examples/example_{c}.png"),
        ("Signs/{c}/{i}.png", "samples/{c}.png"),
        ("train/{c}.{i}.png", "test1/{i}.png"),
        ("train/train/{c} ({i}).png", "test1/test1/{i}.png"),
        ("train/{c}/{i}.png", "test/images/{i}.png"),
        ("train/{c}/{i}.png", "test/img_{i}.png"),
    ],
)
def test_what_is_not_data_is_left_out_with_a_note(data, rest):
    write(f"set/{data}", count=10)
    write(f"set/{rest}", grey=STRAY)
    found = load("set")
    assert_as_written(found, count=10)
    assert f"set/{rest.split('/')[0]} is not used" in found.notes


def test_a_copy_beside_the_data_is_not_a_class():
    write("set/pets/{c}/{i}.png")
    shutil.copytree("set/pets", "set/pets again")
    assert_as_written(take(offered("set", "several ways"), "labels='set/pets', task"))


def test_a_folder_with_the_classes_inside_it_is_asked_about():
    write("set/{c}/{i}.png")
    write("set/pets/{c}/{i}.png", grey=STRAY)
    data = take(offered("set", "several ways"), "ignore=('pets',)")
    assert_as_written(data)
    assert len(data.skipped) == 6


def test_an_unlabelled_test_split_gives_way_to_a_labelled_one():
    write("set/train/{c}/{i}.png")
    write("set/test/images/{i}.png", grey=STRAY)
    write("set/val/{c}/{i}.png", grey=TEST)
    assert_as_written(load("set"), has_test=True)


def test_a_class_of_folders_stays_a_class():
    write("set/{c}/{i}.png", ["cat"])
    write("set/dog/{i}/a.png", ["dog"], grey=1)
    assert_as_written(load("set"))


def test_classes_of_several_words_are_asked_about():
    breeds = ["great_dane", "great_pyrenees", "pug"]
    write("set/{c}_{i}.png", breeds)
    assert_as_written(take(offered("set", "several ways"), "column=('words',)"), breeds)
    assert load("set", task="classes").classes == ["great", "pug"]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("{c}/{i}.png", "no classes"), ("{c}_cat_{i}.png", "may be no classes")],
)
def test_splits_alone_are_not_classes(pattern, cause):
    write(f"set/{pattern}", ["train", "test"])
    with pytest.raises(InputError, match=cause):
        load("set")


def test_names_sort_by_their_characters_on_every_system():
    for k, name in enumerate(["B.png", "a/z.png", "a.png"]):
        for label in ("train/cat", "train/dog", "test/cat"):
            write_image(f"set/{label}/{name}", np.full((2, 2), k, np.uint8))
    assert load("set").test.images[:, 0, 0, 0].tolist() == [0, 1, 2]


def test_our_own_outputs_are_never_data(cli):
    write("set/{c}/{i}.png")
    for command in [
        "data set --out set/look",
        "train set --net linear --epochs 1 --out set/cat/run",
        "predict set/cat/run set --seen set/dog/x.png --csv set/predictions.csv",
    ]:
        assert cli(*command.split()).status == 0
    data = load("set")
    assert_as_written(data)
    assert (data.notes, data.skipped) == ([], {})


@pytest.mark.parametrize("rest", ["assets/{i}.png", "figures/{c}.png", "results/a/{i}.png"])
def test_the_data_is_found_in_a_projects_folder(rest):
    write("project/data/processed/{c}/{i}.png", count=30)
    write(f"project/{rest}", grey=STRAY)
    Path("project/train.py").touch()
    data = load("project")
    assert_as_written(data, count=30)
    assert any(note.endswith("is not used") for note in data.notes)


@pytest.mark.parametrize("val", ["valid", "validate", "Val"])
def test_the_sources_validation_split_is_kept_or_else_is_the_test_split(val):
    write("two/train/{c}/{i}.png")
    write(f"two/{val}/{{c}}/{{i}}.png", grey=TEST)
    assert_as_written(load("two"), has_test=True)
    for split, grey in [("train", 0), (val, VAL), ("test", TEST)]:
        write(f"three/{split}/{{c}}/{{i}}.png", grey=grey)
    assert_as_written(data := load("three"), has_test=True, has_val=True)
    assert data.val.files[0] == f"{val}/cat/0.png"


def test_splits_that_the_user_names_are_not_inferred_again():
    for folder, grey in [("a", 0), ("b", VAL), ("c", TEST)]:
        write(f"{folder}/{{c}}/{{i}}.png", grey=grey)
    assert_as_written(load("a", val="b", test="c"), has_test=True, has_val=True)
    assert_as_written(load("a", val="b"), has_val=True)
    write("d/{c}/{i}.png", ["ant", "bee"])
    with pytest.raises(InputError, match=r"^d: .* it needs labels like a's"):
        load("a", test="d")


def test_splits_in_another_language_are_asked_about():
    write("set/entrenamiento/{c}/{i}.png")
    write("set/prueba/{c}/{i}.png", grey=TEST)
    calls = offered("set", "several ways")
    assert_as_written(take(calls, "test='set/prueba'"), has_test=True)
    assert take(calls, "labels='set', ").classes == ["entrenamiento", "prueba"]


def test_two_data_sets_compete():
    write("set/pets/{c}/{i}.png")
    write("set/insects/{c}/{i}.png", ["ant", "bee"])
    calls = offered("set", "several ways")
    assert_as_written(take(calls, "set/pets"))
    assert_as_written(take(calls, "set/insects"), ["ant", "bee"])


def test_a_class_in_each_split_is_not_two_classes():
    write("set/{c}/{i}.png", ["train_cat", "train_dog", "test_cat", "test_dog"])
    with pytest.raises(InputError, match="may be no classes"):
        load("set")


def test_a_cameras_names_are_no_labels():
    write("set/{c}_{i}.png", ["IMG", "DSC", "PXL", "Screenshot"])
    with pytest.raises(InputError, match=r"(?s)no classes.*labels=FILE"):
        load("set")


def test_opencvs_names_for_faces():
    write("set/{c}.{i}.png", ["User.0", "User.1"])
    assert_as_written(load("set"), ["User.0", "User.1"])


def test_teachable_machines_names():
    write("set/{c}-!-{i}.png", ["Class 1", "Class_2"])
    Path("set/manifest.json").write_text('{"type": "image", "version": "2"}', encoding="utf-8")
    assert_as_written(load("set"), ["Class 1", "Class_2"])


@pytest.mark.parametrize("name", ["{c}_{i}", "{c}-{i}_jpg.rf.8c2021db"])
def test_names_beside_boxes_are_classes_only_if_the_user_says_so(name):
    write(f"set/images/{name}.png", count=6)
    for image in Path("set/images").glob("*.png"):
        image.with_suffix(".txt").write_text("0 0.5 0.5 0.2 0.2", encoding="utf-8")
    calls = offered("set", "no polygons or boxes")
    assert_as_written(take(calls, "task='classes'"), count=6)


def test_names_that_all_differ_are_not_offered_as_labels():
    write("set/x{i}_photo.png", count=10)
    assert offered("set", "only one or two images") == []


@pytest.mark.parametrize(
    ("classes", "task"),
    [
        ([str(age) for age in range(20, 40)], "numbers"),
        (["red hat", "red bag", "big hat", "big bag"], "tags"),
    ],
)
def test_the_names_of_folders_may_also_be_numbers_or_tags(classes, task):
    write("set/{c}/{i}.png", classes)
    assert_as_written(load("set"), classes)
    assert load("set", task=task).task == task


@pytest.mark.parametrize("name", ["report", "results", "figures", "examples", "pictures", "runs"])
def test_a_name_never_drops_a_class(name):
    write("set/{c}/{i}.png", ["invoice", "letter"], count=30)
    write("set/{c}/{i}.png", [name], STRAY, count=8)
    assert load("set", task="classes").classes == sorted(["invoice", "letter", name])
    if name in ("report", "runs"):
        assert len(load("set").classes) == 3
    else:
        assert take(offered("set", f"no classes: {name}"), "ignore=").classes == [
            "invoice",
            "letter",
        ]


def test_a_stray_web_page_does_not_hide_its_class():
    fruit = ["apple", "pear", "strawberry"]
    write("set/{c}/{i}.png", fruit)
    Path("set/strawberry/source.html").write_text("<html></html>")
    assert_as_written(load("set"), fruit)


@pytest.mark.parametrize("names", [["images_part_1", "images_part_2"], ["fold1", "fold2"]])
def test_generic_names_need_a_yes(names):
    write("set/{c}/{i}.png", names)
    assert_as_written(take(offered("set", "may be no classes"), "task='classes'"), names)


def test_a_tiny_class_beside_large_ones_needs_a_yes():
    write("set/{c}/{i}.png", count=50)
    write("set/{c}/{i}.png", ["readme"], STRAY, count=4)
    assert_as_written(take(offered("set", "no classes: readme"), "ignore="), count=50)
    assert load("set", task="classes").classes == ["cat", "dog", "readme"]
    with pytest.raises(InputError, match="--ignore cow: no image has that label"):
        load("set", task="classes", ignore="cow")


def test_of_two_folders_with_the_same_classes_the_larger_is_trained_on():
    write("set/a/{c}/{i}.png", grey=TEST)
    write("set/b/{c}/{i}.png", count=10)
    data = take(offered("set", "several ways")[:1], "labels='set/b', test='set/a'")
    assert (len(data.train), data.test.images[:, 0, 0, 0].min()) == (20, TEST)


def test_splits_within_class_folders():
    write("set/{c}/train/{i}.png")
    write("set/{c}/test/{i}.png", grey=TEST)
    assert_as_written(load("set"), has_test=True)


def test_lists_of_images_give_the_splits():
    for split, grey in [("train", 0), ("test", TEST)]:
        write(f"set/images/{{c}}/{grey}x{{i}}.png", grey=grey)
        listed(f"set/meta/{split}.txt", f"{{c}}/{grey}x{{i}}")
    assert_as_written(load("set"), has_test=True)


def test_many_numbers_in_file_names_may_be_no_classes():
    houses = [str(number) for number in range(20)]
    write("set/{c}_room{i}.png", houses)
    assert_as_written(take(offered("set", "look like numbers"), "task='classes'"), houses)


def test_ignoring_the_folder_that_holds_the_test_split_leaves_none():
    write("set/{c}/{i}.png")
    write("set/more/train/{c}/{i}.png", grey=STRAY)
    write("set/more/test/{c}/{i}.png", grey=STRAY)
    assert_as_written(load("set", labels="set", ignore="more"))
    with pytest.raises(InputError, match=r"no train image can be used.*which is ignored"):
        load("set", labels="set", ignore=["more", "cat", "dog"])
