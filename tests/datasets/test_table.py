from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from pycnn import InputError
from pycnn.datasets import load
from pycnn.datasets.arrayfiles import read_rows
from pycnn.datasets.arrays import as_bytes
from pycnn.datasets.context import LoadContext
from tests.helpers import stripes, write_image

X, Y = stripes(30, shape=(4, 4, 1))
NAMES = [f"pixel{i}" for i in range(16)]
ROWS = [[y, *x.flat] for x, y in zip(X, Y, strict=True)]
TABLE = [["label", *NAMES], *ROWS]


def text(rows, between=",", cell="{}", end="\n"):
    return "".join(between.join(map(cell.format, row)) + end for row in rows)


def written(content, encoding="utf-8"):
    Path("t.csv").write_bytes(content.encode(encoding))
    return Path("t.csv")


def read_table(path, reading):
    rows, table = read_rows(path, reading)
    labels = None if table.named_label is None else table.labels([0], "classes")
    return as_bytes([rows], reading)[0], labels and [label and label[0] for label in labels]


def labelled(names, rows=ROWS):
    return written(text([TABLE[0], *([names[row[0]], *row[1:]] for row in rows)]))


FORMS = {
    "kaggle": text(TABLE),
    "1x1": text([["LABEL", *(f"{i // 4 + 1}x{i % 4 + 1}" for i in range(16))], *ROWS]),
    "no header": text(ROWS),
    "label last": text([*row[1:], row[0]] for row in TABLE),
    "label last, no header": text([*row[1:], row[0]] for row in ROWS),
    "byte-order mark": "\ufeff" + text(TABLE, end="\r\n"),
    "old Mac": text(TABLE, end="\r"),
    "semicolons": text(TABLE, ";"),
    "tabs": text(TABLE, "\t"),
    "quotes": text(TABLE, ", ", '"{}"'),
    "spaces": text(TABLE, cell=" {} "),
    "empty rows": text(TABLE, end="\n\n" + "," * 16 + "\n"),
    "trailing commas": text(TABLE, end=",,\n"),
    "title": "My digits, 2nd try" + "," * 15 + "\n\n" + text(TABLE),
    "sep line": "sep=;\n" + text(TABLE, ";"),
    "pandas' index": text([i - 1 if i else "", *row] for i, row in enumerate(TABLE)),
    "remarks": text([[*TABLE[0], "Remarks"], [*ROWS[0], "seen"], *([*r, ""] for r in ROWS[1:])]),
    "label, then remarks": text([*row[1:], row[0], "note"] for row in TABLE),
    "sorted as text": text(
        [row[0], *(row[1 + i] for i in sorted(range(16), key=str))] for row in TABLE
    ),
    "floats": text(TABLE[:1]) + text(ROWS, cell="{}.0"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_data(form):
    images, labels = read_table(written(FORMS[form]), LoadContext())
    assert_array_equal(images, X)
    assert labels == [str(y) for y in Y]


@pytest.mark.parametrize("names", [["2", "10", "30"], ["-1", "0", "7"], ["ant", "Bee", "猫"]])
def test_classes_go_by_name_and_numbers_sort_as_numbers(names):
    data = load(labelled(names, ROWS[::-1]))
    assert data.classes == names
    assert_array_equal(data.train.images[:, :, 0, 0].argmax(axis=1), data.train.labels)


def test_an_accent_is_one_class_however_it_is_stored():
    names = ["caf\u00e9", "cafe\u0301", "tea"]
    data = load(labelled(names))
    assert data.classes == ["caf\u00e9", "tea"]


@pytest.mark.parametrize("spelling", ["CAT", "cat.", "\uff43\uff41\uff54"])
def test_a_class_has_one_spelling_unless_it_is_a_letter(spelling):
    assert load(labelled(["cat", spelling, "dog"])).classes == ["cat", "dog"]
    data = load(labelled(["a", "A", "b"]))
    assert data.classes == ["A", "a", "b"] and data.notes == ["'A' and 'a' are different classes"]


def test_without_labels_it_can_be_read_but_not_trained_on():
    path = written(text(row[1:] for row in TABLE))
    images, labels = read_table(path, LoadContext())
    assert_array_equal(images, X)
    assert labels is None
    with pytest.raises(InputError, match="no label column"):
        load(path)


@pytest.mark.parametrize("cell", [[], [""], ["dark"], [256], [-1], [0.5], ["nan"], [1, 2]])
@pytest.mark.parametrize("line", [2, 25])
def test_a_bad_row_is_refused_by_its_line(cell, line):
    rows = [*TABLE[: line - 1], [*ROWS[0][:5], *cell, *ROWS[0][6:]], *TABLE[line:]]
    with pytest.raises(InputError, match=f"t.csv, line {line}:"):
        load(written(text(rows)))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_refused_with_the_fix(encoding):
    with pytest.raises(InputError, match="CSV UTF-8"):
        load(written(text([TABLE[0], ["thé", *ROWS[0][1:]]]), encoding))


CELLS = st.sampled_from(["0", "7", "255", "", " ", "label", "id", '"', "1e400", "é", "\0", ";"])


@given(st.lists(st.lists(CELLS, min_size=3, max_size=7), max_size=6).map(text) | st.text())
def test_any_text_is_read_or_refused(content):
    with suppress(InputError):
        images, labels = read_table(written(content), LoadContext())
        assert images.dtype == np.uint8 and (labels is None or len(labels) == len(images))


@pytest.mark.parametrize(("between", "point"), [(",", "."), (";", ",")])
def test_pixels_from_0_to_1(between, point):
    rows = [[0, *[0] * 15, 1], *([row[0], *np.divide(row[1:], 255).round(4)] for row in ROWS)]
    images, _ = read_table(
        written(text([TABLE[0], *rows], between).replace(".", point)), LoadContext()
    )
    assert_array_equal(images[1:], X)
    assert images[0].max() == 255


def test_a_number_is_one_class_however_it_is_written():
    assert load(labelled(["5", "5E+00", "4E00"])).classes == ["4E00", "5"]
    assert load(labelled(["ka", "na", "None"])).classes == ["ka", "na", "None"]


@pytest.mark.parametrize("gap", ["#N/A", "#REF!", "NaN", "nan", "NA", ""])
def test_a_row_without_a_label_is_left_out_and_named(gap):
    data = load(labelled(["0", "1", gap]))
    assert data.classes == ["0", "1"] and len(data.train) + len(data.test) == 20
    assert list(data.skipped) == [f"t.csv, line {line}" for line in range(4, 32, 3)]


def test_all_pixels_in_one_cell_and_the_split_in_another():
    usage = ["Training"] * 21 + ["PublicTest"] * 6 + ["PrivateTest"] * 3
    rows = [[r[0], " ".join(map(str, r[1:])), split] for r, split in zip(ROWS, usage, strict=True)]
    data = load(written(text([["emotion", "pixels", "Usage"], *rows])))
    for split, chosen in [(data.train, slice(21)), (data.test, slice(21, 30))]:
        assert_array_equal(split.images, X[chosen])
        assert_array_equal(split.labels, Y[chosen])


def test_two_tables_beside_illustrations_and_copies():
    for name in ["amer_sign2", "amer_sign3", "american_sign"]:
        write_image(f"set/{name}.png", X[0])
    Path("set/signs_train").mkdir()
    for name, rows in {"train": 31, "test": 7, "train/signs_train": 31}.items():
        Path(f"set/signs_{name}.csv").write_text(text(TABLE[:rows]))
    data = load("set", split="random")
    assert_array_equal(data.train.images, X)
    assert_array_equal(data.test.images, X[:6])


def test_an_order_of_pixels_that_may_be_wrong_gets_a_note():
    assert "transposed" in load(written(text(TABLE)).rename("emnist-digits.csv")).notes[0]
    colour = written(text([["label", *NAMES * 3], *([*row, *row[1:] * 2] for row in ROWS)]))
    assert "one colour after another" in load(colour).notes[0]
