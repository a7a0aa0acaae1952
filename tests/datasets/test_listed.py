"""Images whose labels are in a table."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pycnn import InputError
from pycnn.datasets import load
from tests.datasets.trees import STRAY, TEST, VAL, assert_as_written, listed, offered, take, write
from tests.helpers import write_image


@pytest.mark.parametrize(
    ("pattern", "header", "row"),
    [
        ("images/{i}.png", "id,label", "{i},{c}"),
        ("images/00{i}.png", "id,breed", "{i},{c}"),
        ("IMG_{i}.png", "Label;File", "{c};IMG_{i}.png"),
        ("a/b/x{i}.png", "", "b\\x{i}.png,{c}"),
        ("{i}.png", ",filename,width,class", "{i},{i}.png,2,{c}"),
        ("{i}.png", "", "{i}.png {c}"),
        ("{i}_jpg.rf.1f.png", "filename, cat, dog", "{i}_jpg.rf.1f.png, {hot}"),
        ("GROUP_x_{i}.png", "image,label", "GROUP_x_{i}.png,{c}"),
        (
            "photo{i}.png",
            "annotation_id,annotator,choice,id,image,lead_time",
            "{i},1,{c},{i},/data/upload/1/8f3a2b1c-photo{i}.png,{i}.25",
        ),
    ],
)
def test_labels_in_a_table(pattern, header, row):
    write(f"set/{pattern}")
    listed("set/labels.csv", row, header)
    for source in ("set", "set/labels.csv"):
        assert_as_written(load(source))


def test_each_split_has_its_own_table_and_a_submission_is_not_one():
    write("set/train/{i}.png")
    write("set/test/{i}.png", grey=TEST)
    listed("set/train.csv", "{i},{c}", "id,label")
    listed("set/sample_submission.csv", "{i},cat", "id,label")
    listed("set/test.csv", "{i}", "id")
    assert_as_written(load("set"))
    listed("set/test.csv", "{i},{c}", "id,label")
    assert_as_written(load("set"), has_test=True)


def test_a_listed_file_that_is_missing_is_named():
    write("set/{i}.png")
    listed("set/labels.csv", "{i}.png,{c}", "file,label\nlost.png,cat")
    data = load("set")
    assert_as_written(data)
    assert "line 2" in data.skipped["lost.png"]


@pytest.mark.parametrize("gap", ["", "#N/A"])
@pytest.mark.parametrize(("task", "label"), [("classes", "{c}"), ("numbers", "{i}.5")])
def test_a_row_without_a_label_is_left_out_and_named(task, label, gap):
    write("set/{i}.png", count=10)
    write("set/odd.png", ["cat"], STRAY)
    listed("set/labels.csv", f"{{i}}.png,{label}", f"file,label\nodd.png,{gap}", count=10)
    data = load("set", task=task)
    assert len(data.train) + len(data.test) == 20
    assert list(data.skipped) == ["set/odd.png"] and "line 2" in data.skipped["set/odd.png"]


def test_class_folders_name_a_tables_classes_unless_they_dispute_them():
    write("set/{c}/{i}.png")
    listed("set/labels.csv", "{i}.png,{c}", "file,label", classes="01")
    assert_as_written(load("set"))
    Path("set/cat/0.png").rename("set/dog/0.png")
    Path("set/dog/5.png").rename("set/cat/5.png")
    assert_as_written(take(offered("set", "different labels"), "labels.csv"), "01")
    with pytest.raises(InputError, match="different labels"):
        load("set", task="classes")


def test_a_table_of_something_else_does_not_outrank_class_folders():
    write("set/{c}/{i}.png")
    listed("set/sizes.csv", "{i}.png,2", "file,width")
    assert_as_written(load("set"))


def test_roboflows_table_in_each_split():
    for split, grey in [("train", 0), ("valid", VAL), ("test", TEST)]:
        write(f"set/{split}/{{i}}_jpg.rf.1f.png", grey=grey)
        listed(f"set/{split}/_classes.csv", "{i}_jpg.rf.1f.png, {hot}", "filename, cat, dog")
    write("set/demo/{c}.png", grey=STRAY)  # which must not make the header a row
    assert_as_written(load("set"), has_test=True, has_val=True)


@pytest.mark.parametrize("suffix", ["txt", "csv"])
def test_a_list_of_paths_and_labels_for_each_split(suffix):
    for split, start, grey in [("train", "a", 0), ("test", "b", TEST)]:
        write(f"set/images/{start}{{i}}.png", grey=grey)
        listed(f"set/{split}.{suffix}", f"images/{start}{{i}}.png {{c}}")
    assert_as_written(load("set"), has_test=True)


def test_a_table_gives_its_splits_to_class_folders_that_agree_with_it():
    for split, grey in [("train", 0), ("test", TEST)]:
        write(f"set/{{c}}/{grey}-{{i}}.png", grey=grey)
        listed(f"set/{split}.txt", f"{{c}}/{grey}-{{i}}.png {{k}}")
    assert_as_written(load("set"), has_test=True)


def test_json_lines():
    write("set/IMG_{i}.png")
    listed("set/metadata.jsonl", '{{"file_name": "IMG_{i}.png", "label": "{c}"}}')
    assert_as_written(load("set"))


def test_label_studios_json():
    write("set/photo{i}.png")
    tasks = [
        {
            "id": i,
            "data": {"image": f"/data/upload/1/8f3a2b1c-photo{i}.png"},
            "annotations": [{"result": [{"type": "choices", "value": {"choices": [name]}}]}],
        }
        for i, name in enumerate(["cat"] * 3 + ["dog"] * 3)
    ]
    Path("set/export.json").write_text(json.dumps(tasks), encoding="utf-8")
    assert_as_written(load("set"))


def test_a_table_outranks_the_starts_of_names():
    classes = ["a", "b", "c", "d"]
    write("set/SMALL_x_{i}.png", classes)
    for i in range(6):
        Path(f"set/SMALL_x_{i}.png").rename(f"set/CAP_x_{i}.png")
    rows = [f"{'CAP' if i < 6 else 'SMALL'}_x_{i}.png,{classes[i // 3]}" for i in range(12)]
    Path("set/english.csv").write_text("\n".join(["image,label", *rows]), encoding="utf-8")
    assert_as_written(load("set"), classes)


def test_of_several_columns_the_user_picks_one():
    write("set/first/ISIC_{i}.png", count=6)
    Path("set/second").mkdir()
    for i in range(0, 12, 2):
        Path(f"set/first/ISIC_{i}.png").rename(f"set/second/ISIC_{i}.png")
    listed("set/meta.csv", "L{i},ISIC_{i},{c},{i}5,s{k}", "lesion_id,image_id,dx,age,sex", count=6)
    assert_as_written(take(offered("set", "several columns"), "('dx',)"), count=6)
    for column in ("dx", 3):
        assert_as_written(load("set", column=column), count=6)
    with pytest.raises(InputError, match="no column 'kind'; its columns are lesion_id"):
        load("set", column="kind")


@pytest.mark.parametrize("name", ["results/predictions.csv", "mine.csv"])
def test_a_table_of_a_few_images_never_wins(name):
    write("set/train/{c}/{i}.png")
    write("set/test/{c}/t{i}.png", grey=TEST)
    listed(f"set/{name}", "t{i}.png,{c}", "file,label", ["dog", "cat"], count=2)
    assert_as_written(load("set"), has_test=True)


def test_a_nets_predictions_are_not_the_test_splits_labels():
    write("set/data/train/{i}.png")
    write("set/data/test/t{i}.png", grey=STRAY)
    listed("set/data/train.csv", "train/{i}.png,{c}", "path,label")
    listed("set/mlp_test_labels.csv", "{i},t{i}.png,{c}", ",file,label")
    assert_as_written(take(offered("set", "same classes"), "labels='set/data/train.csv'"))


def test_a_table_of_the_test_split_alone_is_offered():
    write("set/train/{c}/{i}.png", count=5)
    write("set/test/{i}.png", grey=TEST)
    listed("set/test_labels.csv", "{i},{c}", "id,label")
    data = take(offered("set", "as a test split would"), "test=")
    assert len(data.train) == 10
    assert list(data.test.labels) == list(data.test.images[:, 0, 0, 0] - TEST) == [0, 0, 0, 1, 1, 1]


def test_two_tables_compete_though_one_is_larger():
    for name, count in [("large", 9), ("small", 3)]:
        write(f"set/data/{name}/images/{name}{{i}}.png", count=count)
        listed(f"set/data/{name}/labels.csv", f"{name}{{i}}.png,{{c}}", count=count)
    assert_as_written(
        take(offered("set", "small/labels.csv"), "labels='set/data/small/labels.csv', task")
    )


def test_folders_that_a_table_disputes_are_still_offered():
    write("set/{c}/{i}.png")
    listed("set/features.csv", "{i}.png,0.{i}1,0.{i}2", "file,contrast,energy")
    calls = offered("set", "features.csv")
    assert_as_written(take(calls, "task='classes'"))
    assert take(calls, "('contrast',), task='numbers'").columns == ["contrast"]


def test_a_column_that_counts_the_rows_is_no_label():
    write("set/{c}/{i}.png")
    rows = [f"{i + 1} {'cat' if i < 3 else 'dog'}/{i}.png" for i in range(6)]
    Path("set/images.txt").write_text("\n".join(rows), encoding="utf-8")
    assert_as_written(take(offered("set", "images.txt")[:1], "labels='set',"))


def test_an_image_with_two_labels_is_left_out_and_named():
    write("set/{i}.png", count=10)
    write("set/both.png", ["cat"], STRAY)
    listed("set/labels.csv", "{i}.png,{c}", "file,label\nboth.png,cat\nboth.png,dog", count=10)
    assert_as_written(data := load("set"), count=10)
    assert "labelled cat and dog" in data.skipped["set/both.png"]


def test_a_steering_log_is_refused_with_the_flags_that_load_it():
    write("set/IMG/{c}_2018_{i}.png", ["center"], count=10)
    write("set/IMG/{c}_2018_{i}.png", ["left"], STRAY, count=10)
    row = r"C:\sim\IMG\center_2018_{i}.png,C:\sim\IMG\left_2018_{i}.png,-0.{i}5,2{i}.5"
    listed("set/driving_log.csv", row, classes=["center"], count=10)
    data = take(offered("set", "driving_log.csv"), "column=('3',), task='numbers'")
    assert len(data.train) == 8
    assert_allclose(data.train.labels[:, 0], -0.05 - data.train.images[:, 0, 1, 0] / 10)


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("id,tags", ["clear|water", "clear", "water|road", "road"]),
        ("id,Genre,clear,road,water", ["x,1,0,1", "y,1,0,0", "z,0,1,1", "w,0,1,0"]),
    ],
)
def test_tags_are_refused_with_the_flag_that_loads_them(header, rows):
    write("set/tt{i}.png", rows)
    listed("set/train.csv", "tt{i},{c}", header, rows)
    data = take(offered("set", "train.csv"), "task='tags'")
    expected = np.array([[1, 0, 1], [1, 0, 0], [0, 1, 1], [0, 1, 0]])
    assert data.classes == ["clear", "road", "water"]
    assert_allclose(data.train.labels, expected[data.train.images[:, 0, 0, 0]])


def test_tables_that_also_label_a_flat_test_folder_are_used():
    write("set/Train/{c}/{i}.png")
    write("set/Test/{i}.png", grey=TEST)
    listed("set/Train.csv", "2,{c},Train/{c}/{i}.png", "Width,ClassId,Path")
    listed("set/Test.csv", "2,{c},Test/{i}.png", "Width,ClassId,Path")
    assert_as_written(load("set"), has_test=True)


def test_a_path_may_have_another_suffix_but_not_another_folder():
    write("set/{c}/{i}.png")
    Path("set/cat/0.png").rename("set/cat/0.PNG")
    listed("set/labels.csv", "{c}/{i}.png,{c}", "file,label\ndog/1.png,dog")
    assert_as_written(data := load("set/labels.csv"))
    assert list(data.skipped) == ["dog/1.png"]


def test_a_column_says_each_rows_split():
    rows = ["file,label,split"]
    for split, grey in [("train", 0), ("valid", VAL), ("test", TEST), ("spare", STRAY)]:
        write(f"set/{grey}-{{i}}.png", grey=grey)
        rows += [f"{grey}-{i}.png,{'cat' if i < 3 else 'dog'},{split}" for i in range(6)]
    Path("set/labels.csv").write_text("\n".join(rows), encoding="utf-8")
    assert_as_written(data := load("set"), has_test=True, has_val=True)
    assert len(data.skipped) == 6


def test_a_name_that_two_images_have_is_asked_about():
    write("set/images/{i}.png")
    for i in range(6):
        write_image(f"set/images2/{i}.png", np.eye(2, dtype=np.uint8))
    listed("set/labels.csv", "{i}.png,{c}", "file,label")
    with pytest.raises(InputError, match=r"could be set/images/5\.png or set/images2/5\.png"):
        load("set")
    assert_as_written(load("set/images", labels="set/labels.csv"))


@pytest.mark.parametrize("row", ["{i}.png", "other{i}.png,{c}"])
def test_a_given_table_that_labels_no_image_is_named(row):
    write("set/{i}.png")
    listed("mine.csv", row)
    with pytest.raises(InputError, match=r"^mine\.csv"):
        load("set", labels="mine.csv")


def test_several_columns_of_numbers_are_also_offered_together():
    write("set/images/dot{i}.png", count=20)
    listed("set/labels.csv", "dot{i}.png,{i},{k}7", "image_name,x,y", count=20)
    data = take(offered("set", "several columns"), "column=('x', 'y'), task='numbers'")
    kind, place = data.train.images[:, 0, :, 0].T.astype(int)
    assert_allclose(data.train.labels, np.stack([place, 10 * kind + 7], axis=1))


def test_folders_are_offered_beside_a_table_of_many_columns():
    write("set/{c}/p{i}.png", "27", count=10)
    names = [f"detail{n}" for n in range(9)]
    rows = [f"p{i}.png,{f'u{i % 2},' * 9}{'27'[i // 10]}" for i in range(20)]
    rows.append(f"p0.png,{'u0,' * 9}7")  # listed again, with another class
    header = ",".join(["file", *names, "value"])
    Path("set/export.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    assert_as_written(take(offered("set", "several columns"), "labels='set',"), "27", count=10)


def test_columns_that_are_only_inferred_do_not_hide_the_folders():
    write("set/{c}/{i}.png", count=4)
    rows = [f"{i}.png,{i % 2},{i // 2 % 2}" for i in range(8)]
    Path("set/log.csv").write_text("\n".join(["file,checked,blurred", *rows]), encoding="utf-8")
    assert_as_written(take(offered("set", "log.csv"), "labels='set',"), count=4)


def test_a_table_is_offered_before_a_projects_other_folders():
    write("set/images/p{i}.png", ["a|b", "a", "b"], count=10)
    listed("set/labels.csv", "p{i}.png,{c}", "file,tags", ["a|b", "a", "b"], count=10)
    write("set/{c}/chart{i}.png", ["models", "old models"], STRAY)
    assert offered("set", "tags")[0] == "load('set', labels='set/labels.csv', task='tags')"


def test_an_unclosed_quote_is_refused_by_its_line():
    write("set/{i}.png", count=100)
    rows = [f"{i}.png,{'cat' if i < 100 else 'dog'}," for i in range(200)]
    rows[170] += '"5 inch'
    Path("set/labels.csv").write_text("\n".join(["file,label,remark", *rows]), encoding="utf-8")
    with pytest.raises(InputError, match=r"labels\.csv, line 172: a quotation mark"):
        load("set")


@pytest.mark.parametrize(
    ("name", "content"),
    [("labels.xlsx", b"PK"), ("labels.txt", "left_0.png cat\n".encode("utf-16"))],
)
def test_names_beside_a_table_that_cannot_be_read_need_a_yes(name, content):
    write("set/{c}_{i}.png", ["left", "right"])
    Path("set", name).write_bytes(content)
    data = take(offered("set", f"set/{name} is .*CSV UTF-8"), "task='classes'")
    assert_as_written(data, ["left", "right"])


@pytest.mark.parametrize(
    ("column", "train", "test"), [("is_test", False, True), ("is_training_image", 1, 0)]
)
def test_a_yes_or_no_column_gives_the_split(column, train, test):
    rows = [f"file,label,{column}"]
    for mark, grey in [(train, 0), (test, TEST)]:
        write(f"set/{grey}-{{i}}.png", grey=grey)
        rows += [f"{grey}-{i}.png,{'cat' if i < 3 else 'dog'},{mark}" for i in range(6)]
    Path("set/labels.csv").write_text("\n".join(rows), encoding="utf-8")
    assert_as_written(load("set"), has_test=True)


def test_a_missing_image_is_not_taken_from_another_split():
    write("set/train/{i}.png")
    write("set/test/{i}.png", grey=STRAY, count=4)
    listed("set/Training_set.csv", "{i}.png,{c}", "filename,label\n7.png,cat")
    assert_as_written(data := load("set"))
    assert "line 2" in data.skipped["7.png"]


def test_columns_that_only_look_like_tags_do_not_hide_the_others():
    write("set/p{i}.png", count=20)
    rows = [f"p{i}.png,{i / 100},{0.5 if i == 3 else i % 2},{i % 3 // 2}" for i in range(40)]
    Path("set/log.csv").write_text("\n".join(["file,angle,gas,brake", *rows]), encoding="utf-8")
    data = take(offered("set", "log.csv"), "column=('angle',), task='numbers'")
    assert_allclose(data.train.labels[:, 0], data.train.images[:, 0, 1, 0] / 100)


def test_a_namesake_outside_the_tables_own_folder_is_not_meant():
    write("set/images/p{i}.png")
    write("set/spare/p0.png", ["cat"], STRAY)
    listed("set/labels.csv", "p{i}.png,{c}", "file,label")
    assert_as_written(load("set"))


def test_a_column_called_valid_is_no_split():
    write("set/{i}.png")
    listed("set/labels.csv", "{i}.png,{c},{k}", "file,label,valid")
    assert_as_written(load("set"))


def test_an_image_in_the_lists_of_two_splits_is_held_out():
    write("set/{c}/p{i}.png", count=5)
    listed("set/train.txt", "{c}/p{i}.png", count=5)
    Path("set/val.txt").write_text("cat/p0.png\ndog/p9.png", encoding="utf-8")
    data = load("set")
    assert (len(data.train), data.test.files) == (8, ["cat/p0.png", "dog/p9.png"])


@pytest.mark.parametrize(
    ("header", "row"), [("class,label", "{c},{i}"), ("category,target", "{i},{c}")]
)
def test_the_label_is_the_first_column_with_a_usual_name(header, row):
    write("set/{i}.png")
    listed("set/labels.csv", f"{{i}}.png,{row}", f"file,{header}")
    assert_as_written(load("set"))


def test_a_list_without_numbers_is_refused_as_numbers():
    write("set/{i}.png")
    listed("set/list.csv", "{i}.png,{c},train", "file,label,part")
    with pytest.raises(InputError, match="expected a number"):
        load("set", task="numbers")


def test_a_column_of_splits_counts_beside_one_that_only_sounds_like_it():
    rows = ["file,label,split,dataset"]
    for split, grey in [("train", 0), ("test", TEST)]:
        write(f"set/{grey}-{{i}}.png", grey=grey)
        rows += [f"{grey}-{i}.png,{'cat' if i < 3 else 'dog'},{split},pets" for i in range(6)]
    Path("set/labels.csv").write_text("\n".join(rows), encoding="utf-8")
    assert_as_written(load("set"), has_test=True)
