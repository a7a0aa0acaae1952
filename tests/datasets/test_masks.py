"""Masks: finding each image's, and reading its values as classes."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageFilter

import pycnn
from pycnn import InputError
from pycnn.datasets import load
from tests.datasets.trees import offered, take
from tests.helpers import write_folders, write_image


def write_pairs(image, mask, values=(0, 255), **options):
    """Noisy images, each bright where its mask has the last value."""
    rng = np.random.default_rng(0)
    for i in range(6):
        inside = np.zeros((32, 32), np.uint8)
        inside[8 * (i % 3) : 24, 16:] = 1
        write_image(image.format(i=i), rng.integers(0, 99, (32, 32), np.uint8) + 150 * inside)
        write_image(mask.format(i=i), np.array(values, np.uint8)[inside], **options)


def assert_paired(data, count=6):
    assert len(data.train) + len(data.test) == count
    for part in (data.train, data.test):
        assert_array_equal(part.labels, part.images[..., 0] > 128)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("set/{i}.png", "set/{i}_mask.png"),
        ("set/images/{i}.png", "set/masks/{i}.png"),
        ("set/train/video_{i}.png", "set/trainannot/video_{i}.png"),
    ],
)
def test_masks_that_are_called_so_load_with_no_flag(image, mask):
    write_pairs(image, mask)
    data = load("set")
    assert data.classes == ["0", "255"]
    assert_paired(data)


def test_masks_by_another_name_are_asked_about():
    write_pairs("set/fotos/{i}.png", "set/mascaras/{i}.png")
    assert_paired(take(offered("set", "or the mask of"), "task='masks'"))


def test_the_masks_of_class_folders_are_never_examples():
    for name in ("cat", "dog"):
        write_pairs(f"set/{name}/{name}{{i}}.png", f"set/{name}/{name}{{i}}_mask.png")
    calls = offered("set", "masks")
    assert_paired(take(calls, "task='masks'"), 12)
    data = take(calls, "task='classes'")
    assert len(data.train) + len(data.test) == 12 and "mask" not in "".join(data.train.files)


def test_the_user_names_their_folder_or_a_table():
    write_pairs("photos/{i}.png", "elsewhere/{i}.png")
    assert_paired(load("photos", labels="elsewhere", task="masks"))
    rows = [f"photos/{i}.png,elsewhere/{i}.png" for i in range(6)]
    Path("pairs.csv").write_text("\n".join(rows), encoding="utf-8")
    assert_paired(load("photos", labels="pairs.csv", task="masks"))


def test_colours_are_classes_and_resizing_blends_none():
    write_pairs("set/{i}.png", "set/{i}_mask.png", [(0, 0, 128), (255, 0, 0)])
    assert load("set", task="masks", size=7).classes == ["#000080", "#ff0000"]
    assert_paired(load("set", task="masks"))


def test_jpeg_masks_are_read_if_black_and_white_and_otherwise_refused():
    write_pairs("set/{i}.png", "set/{i}_mask.jpg", quality=50)
    assert_paired(data := load("set", task="masks"))
    assert data.classes == ["0", "255"]
    write_pairs("set/{i}.png", "set/{i}_mask.jpg", [(0, 0, 128), (255, 0, 0)])
    with pytest.raises(InputError, match="save them as PNG"):
        load("set", task="masks")


def test_a_missing_mask_or_one_of_another_shape_is_named():
    write_pairs("set/images/{i}.png", "set/masks/{i}.png")
    write_image("set/masks/4.png", np.zeros((8, 16), np.uint8))
    with pytest.raises(InputError, match=r"masks/4\.png is 8 x 16"):
        load("set", task="masks")
    Path("set/masks/4.png").unlink()
    assert_paired(data := load("set"), 5)
    assert list(data.skipped) == ["set/images/4.png"]


def test_values_that_number_the_objects_get_a_note():
    write_pairs("set/{i}.png", "set/{i}_mask.png")
    for i in range(6):
        write_image(f"set/{i}_mask.png", (np.indices((32, 32))[0] // 4).clip(0, i + 1).astype("u1"))
    assert any("number its objects" in note for note in load("set", task="masks").notes)


def test_images_that_have_masks_are_no_class_beside_their_overlays():
    write_pairs("set/train/{i}.png", "set/train/{i}_mask.png")
    write_pairs("set/overlays/{i}.png", "elsewhere/{i}.png")
    assert_paired(take(offered("set", "masks"), "task='masks'"))


def test_a_nets_masks_are_not_learned_with_the_true_ones():
    write_pairs("set/images/{i}.png", "set/masks/{i}.png")
    write_pairs("set/inference/7{i}.png", "set/inference_results/mask_7{i}.png", (255, 0))
    assert_paired(take(offered("set", "masks"), "task='masks'"))


THIRDS = np.arange(3, dtype=np.uint8).repeat(8)[:, None].repeat(32, axis=1)  # 24 x 32


def write_set(mask_of, suffix="png", count=10):
    """Noisy images, and `mask_of(i)` as the mask of each."""
    rng = np.random.default_rng(0)
    for i in range(count):
        write_image(f"set/images/{i}.png", rng.integers(0, 256, (24, 32), np.uint8))
        write_image(f"set/masks/{i}.{suffix}", mask_of(i))


def assert_masks(data, classes, mask):
    assert data.classes == classes
    for label in (*data.train.labels, *data.test.labels):
        assert_array_equal(label, mask)


def test_masks_beside_their_photos_are_never_trained_on_as_photos():
    for name in ("cat", "dog"):
        write_pairs(f"set/{name}/{{i}}.jpg", f"set/{name}/{{i}}.png")
    data = take(offered("set", "or the mask of"), "task='classes'")
    assert len(data.train) + len(data.test) == 12 and ".png" not in "".join(data.train.files)


def test_masks_with_and_without_a_palette_have_one_set_of_classes():
    with_palette = Image.fromarray(THIRDS).convert("P")
    with_palette.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    write_set(lambda i: with_palette if i % 2 else THIRDS)
    assert_masks(load("set"), ["0", "1", "2"], THIRDS)


def test_fractions_in_masks_are_refused():
    write_set(lambda i: THIRDS / np.float32(2), "tif")
    with pytest.raises(InputError, match=r"masks/\d\.tif is made of fractions"):
        load("set")


@pytest.mark.parametrize("fault", ["blurred", "254", "1"])
def test_black_and_white_masks_have_two_classes(fault):
    inside = (THIRDS == 2).astype(np.uint8)
    blurred = Image.fromarray(255 * inside).filter(ImageFilter.GaussianBlur(1))
    odd = {"blurred": blurred, "254": 254 * inside, "1": inside}[fault]
    write_set(lambda i: odd if i == 3 else 255 * inside)
    assert_masks(load("set"), ["0", "255"], inside)


@pytest.mark.parametrize(
    ("value", "ignore", "suffix"), [(255, None, "png"), (-1, None, "tif"), (11, 11, "png")]
)
def test_unlabelled_pixels_are_no_class(value, ignore, suffix):
    mask = THIRDS.astype(np.int32 if value < 0 else np.uint8)
    mask[:, 0] = value
    write_set(lambda i: mask, suffix)
    assert_masks(
        load("set", ignore=ignore), ["0", "1", "2"], np.where(mask == value, -1, THIRDS.astype(int))
    )
    assert len(load("set", ignore="none").classes) == 4
    with pytest.raises(InputError, match="--ignore 7: the masks only have"):
        load("set", ignore=7)


def test_predict_writes_the_values_of_the_training_masks(cli):
    write_set(lambda i: np.array([-1, 3, 9], np.int32)[THIRDS], "tif")
    assert cli("train", "set", "--net", "Conv(2, 1)", "--epochs", 1, "--out", "run").status == 0
    assert cli("predict", "run", "set/images", "--out", "set/predicted_masks").status == 0
    with Image.open("set/predicted_masks/0.png") as mask:
        assert set(np.unique(mask)) <= {3, 9}
    assert_masks(load("set"), ["3", "9"], THIRDS - np.int8(1))  # and those are not labels


@pytest.mark.parametrize("is_upright", [False, True])
def test_a_mask_follows_its_photos_rotation(is_upright):
    exif = Image.Exif()
    exif[0x0112] = 6
    write_set(lambda i: THIRDS if is_upright else np.rot90(THIRDS))
    for path in Path("set/images").iterdir():
        with Image.open(path) as photo:
            write_image(path, np.rot90(photo), exif=exif)
    assert_masks(load("set"), ["0", "1", "2"], THIRDS)
    exif[0x0112] = 3  # a half turn leaves no trace in the size
    write_image("set/images/0.png", np.eye(24, 32, dtype=np.uint8), exif=exif)
    with pytest.raises(InputError, match="not turned by EXIF"):
        load("set")


def test_two_masks_for_one_image_are_asked_about():
    write_pairs("set/images/{i}.png", "set/masks_a/{i}.png")
    write_pairs("set/images/{i}.png", "set/masks_b/{i}.png", (0, 9))
    calls = offered("set", "has several masks")
    assert take(calls, "masks_a").classes == ["0", "255"]
    assert take(calls, "masks_b").classes == ["0", "9"]


@pytest.mark.parametrize(
    ("table", "values"),
    [
        ("Pixel Value, Class\n0, road\n1, car\n2, sky", [0, 1, 2]),
        ("name,r,g,b\nroad,0,0,9\ncar,0,9,0\nsky,9,0,0", [(0, 0, 9), (0, 9, 0), (9, 0, 0)]),
    ],
)
def test_a_table_names_the_classes(table, values):
    write_set(lambda i: np.array(values, np.uint8)[THIRDS])
    Path("set/masks/_classes.csv").write_text(table, encoding="utf-8")
    assert_masks(load("set"), ["road", "car", "sky"], THIRDS)
    assert load("set", ignore="sky").classes == ["road", "car"]


def test_pascal_vocs_lists_give_the_splits():
    write_pairs("set/JPEGImages/2007_{i}.png", "set/SegmentationClass/2007_{i}.png")
    Path("set/ImageSets/Segmentation").mkdir(parents=True)
    for split, numbers in {"train": "0134", "val": "25", "trainval": "012345"}.items():
        lines = "".join(f"2007_{i}\n" for i in numbers)
        Path(f"set/ImageSets/Segmentation/{split}.txt").write_text(lines, encoding="utf-8")
    assert_paired(data := load("set"))
    assert data.test.files == ["JPEGImages/2007_2.png", "JPEGImages/2007_5.png"]


def test_polygons_get_a_short_message():
    write_pairs("set/images/{i}.png", "elsewhere/{i}.png")
    coco = {"images": [{"file_name": "0.png"}], "annotations": [{"segmentation": [[0, 0, 1, 1]]}]}
    Path("set/instances.json").write_text(json.dumps(coco), encoding="utf-8")
    with pytest.raises(InputError, match=r"instances\.json: .* a PNG mask") as refusal:
        load("set")
    assert len(str(refusal.value)) < 300


def test_masks_may_be_smaller_than_their_images():
    write_set(lambda i: THIRDS[::2, ::2])
    assert_masks(load("set"), ["0", "1", "2"], THIRDS)


def test_new_data_may_give_the_nets_classes_other_values():
    write_set(
        lambda i: THIRDS * (THIRDS != 2) + 2 * (np.indices(THIRDS.shape)[0] == 23).astype("u1")
    )
    table = Path("set/masks/_classes.csv")
    table.write_text("value,name\n0,road\n1,car\n2,sky", encoding="utf-8")
    run = pycnn.train("set", net="Conv(2, 1)", epochs=1, progress=False)
    table.write_text("value,name\n0,road\n1,sky\n2,car", encoding="utf-8")
    pixels = pycnn.evaluate(run, "set").confusion.sum(axis=1)  # of the 3 not trained on
    assert dict(zip(run.net.classes, pixels / 96, strict=True)) == {"road": 15, "car": 1, "sky": 8}


def test_ignoring_one_value_leaves_255_unlabelled():
    write_set(lambda i: np.where(np.eye(24, 32), 255, THIRDS).astype(np.uint8))
    assert load("set", ignore=2).classes == ["0", "1"]
    assert load("set", ignore=[2, "none"]).classes == ["0", "1", "255"]


def test_a_list_of_masks_needs_no_task(cli):
    write_set(lambda i: THIRDS)
    assert cli("data", "set", "--csv", "list.csv").status == 0
    assert load("set", labels="list.csv").fingerprint() == load("set").fingerprint()


def test_class_folders_are_no_masks():
    with pytest.raises(InputError, match="no masks"):
        load(write_folders(), task="masks")


def test_masks_with_nothing_but_unlabelled_pixels_are_refused(rng):
    images = rng.integers(256, size=(10, 8, 8), dtype=np.uint8)
    with pytest.raises(InputError, match="no labelled pixel"):
        pycnn.Dataset.from_arrays(images, np.zeros((10, 8, 8), int), task="masks", ignore=0)
