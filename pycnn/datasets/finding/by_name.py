"""The three layouts in which names give the labels: class folders, file names, and masks."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import permutations
from statistics import median

from pycnn.datasets.context import LoadOptions
from pycnn.datasets.finding.labelling import Labelling, Row
from pycnn.datasets.keywords import MASK, SPLITS, composed, mask_words, words
from pycnn.datasets.listing import File, Folder, Place
from pycnn.support import InputError

CLASS_IN_NAME = (
    r"(.+)-!-\d+",  # cat-!-12, from Teachable Machine
    r"(\D+?)[-_]?\d+_\w+\.rf\..*",  # cat-12_jpg.rf.8c20, from Roboflow
    r"([^_]+)_.*",  # cat_anything
    r"(\D*?[^\W\d_])[ .(-]*\d+\)?",  # cat12, cat.12 or cat (12)
    r"(\D+\.\d+)\.\d+",  # User.1.12, from OpenCV's tutorials
)
WORDS = ("words",)  # the --column for classes of several words, as in great_dane_12
ROLE = re.compile(rf"(?i){MASK.pattern}|images?|img|_sat$")  # all that a pair's names may differ by


# Class folders, and classes in file names.


def _classes_by_folder(parent: Folder, masks: set[File]) -> dict[File, str]:
    """Each subfolder is a class, whatever lies inside it. Masks beside its photos are left out."""
    classes: dict[File, str] = {}
    for folder in parent.folders:
        photos = [file for file in folder.all_images if file not in masks]
        classes |= dict.fromkeys(photos or folder.all_images, composed(folder.name))
    return classes


def _classes_by_file_name(folder: Folder, masks: set[File], column: object) -> dict[File, str]:
    """The class is the start of a name, by the first pattern that half of the names have."""
    stems = {file: composed(file.stem) for file in folder.images if file not in masks}
    for pattern in map(re.compile, [r"(\D+)_\d+"] if column else CLASS_IN_NAME):
        matches = {file: pattern.fullmatch(stem) for file, stem in stems.items()}
        classes = {file: match[1] for file, match in matches.items() if match}
        if 2 * len(classes) >= len(stems):
            # Without a class of several words, WORDS would only repeat cat_anything.
            return classes if not column or "_" in "".join(classes.values()) else {}
    return {}


def of_folders_and_files(
    top: Folder, source: str, masks: set[File], held_out: set[File], options: LoadOptions
) -> Iterator[Labelling]:
    """One labelling for each folder whose subfolders are classes, then for each whose files are.

    The outermost folder comes first. The images `held_out` are those of --val and --test.
    """
    # A draft has the rows of one folder, whose other splits are still to be added.
    drafts = {}
    by_split = defaultdict(list)
    for layout, column in ("folders", ()), ("file names", ()), ("file names", WORDS):
        for folder in top.walk() if options.column in ((), column) else ():
            if layout == "folders":
                classes = _classes_by_folder(folder, masks)
            else:
                classes = _classes_by_file_name(folder, masks, column)
            rows = [
                Row(file, (name,), top.split_of(file))
                for file, name in classes.items()
                if file not in held_out
            ]
            if rows:
                own = replace(options, labels=str(folder), column=column)
                draft = Labelling(layout, rows, own)
                drafts[draft] = folder
                by_split[top.splits[folder.path]].append(draft)

    for draft, folder in drafts.items():
        split, data_set = top.splits[folder.path]
        if split == "train":
            # seg_train/ goes with the folder in seg_test/ that has most images of its classes.
            for name in "val", "test":
                draft.rows += _most_alike(draft, by_split[name, data_set])
        elif str(folder) != source:
            continue
        # A split is a doubtful class, and so is cat/ with a dog/ in it.
        for inner in folder.folders:
            inside = {each.name for each in inner.walk()} - {inner.name}
            if top.splits[inner.path] != (split, data_set) or inside & draft.counts.keys():
                draft.suspects += (inner.name,)
        with suppress(InputError):  # the task is numbers or masks, and these names are none
            yield from draft.for_each_task()


def _most_alike(draft: Labelling, others: list[Labelling]) -> list[Row]:
    """The rows of the other that has most images of the draft's classes, if one has any."""
    shared = [sum(other.counts[name] for name in draft.counts) for other in others]
    return others[shared.index(max(shared))].rows if any(shared) else []


# Masks.


def of_masks(top: Folder, source: Place | None, options: LoadOptions) -> list[Labelling]:
    """One labelling for each way in which masks are named after their images, the largest first.

    A name alone proves nothing, since cats/1.jpg and dogs/1.jpg share one too. So a mask must
    also be flat: a few values fill nearly all of a mask, and about a fifth of a photo.
    """
    from pycnn.datasets.masks import flatness

    given = set()  # the files in the folder of --labels
    if isinstance(source, Folder) and options.task in (None, "masks"):
        home = _any_split(source.path)
        given = {file for file in top.all_images if _any_split(file.folder).startswith(home)}

    # Sort the pairs by their way of naming, which is what the mask's path adds to the image's:
    # words such as "masks", or else only another folder and suffix.
    ways = defaultdict(list)
    for image, mask, is_called_mask in _pairs(top, given):
        added_words = frozenset(words(mask.folder + mask.stem)).difference(words(str(image)))
        added_text = mask.folder.removeprefix(image.folder) + mask.name.removeprefix(mask.stem)
        if mask in given or not given:
            row = Row(image, (str(mask),), top.split_of(image), mask)
            ways[is_called_mask, added_words or added_text].append(row)

    # Look at up to three pairs of each way, to see whether those files are masks.
    found = []
    for (is_called_mask, _), rows in sorted(ways.items(), key=lambda item: -len(item[1])):
        sample = rows[:: 1 + len(rows) // 3]
        flat = median(flatness(row.mask) for row in sample if row.mask)
        is_flatter = flat > 0.8 and flat - median(flatness(row.file) for row in sample) > 0.3
        is_credible = is_called_mask and (flat > 0.8 or options.task == "masks")
        if is_credible or (is_flatter and len(rows) >= 3):
            training = [row for row in rows if row.split == "train"] or rows
            home = posixpath.commonpath([posixpath.dirname(row.label[0]) for row in training])
            own = replace(options, labels=str(source) if given else home or ".", task="masks")
            is_sure = options.task or (is_called_mask and is_flatter)
            doubt = f"{rows[0].mask} may be an image, or the mask of {rows[0].file}"
            found.append(Labelling("masks", rows, own, "" if is_sure else doubt))

    # An image with several masks is a doubt. With --labels, the commonest way of naming wins.
    first_rows: dict[File, Row] = {}
    for labelling in found:
        for row in labelling.rows:
            first = first_rows.setdefault(row.file, row)
            if first != row and not given:
                found[0].doubt = f"{row.file} has several masks: {first.mask} and {row.mask}"
    return [replace(found[0], rows=[*first_rows.values()])] if given and found else found


def _pairs(top: Folder, given: set[File]) -> Iterator[tuple[File, File, bool]]:
    """Each image with a namesake that may be its mask, and whether that file is called a mask."""
    namesakes = defaultdict(list)
    for file in top.all_images:
        namesakes[_words_and_numbers(ROLE.sub(" ", file.stem))].append(file)

    for key, files in namesakes.items():
        if len(files) == 1 and mask_words(files[0].stem):  # 7_mask_2 may belong to 7
            files = files + namesakes.get(key[:-1], [])[:1]
        # The images are the files whose paths say least of masks, and the rest are masks.
        marks = {f: (f in given, mask_words(f.folder) + mask_words(f.stem)) for f in files}
        fewest = min(marks.values())
        images = [file for file in files if marks[file] == fewest]
        for mask in files:
            if marks[mask] > fewest:
                # By the words in their folders, train/masks/7.png belongs to train/images/7.jpg.
                near = set(_words_and_numbers(mask.folder))
                image = max(images, key=lambda f: len(near & {*_words_and_numbers(f.folder)}))
                yield image, mask, True

        # If none is called a mask, a pair is the only two of a name in a folder or in a split.
        if images == files:
            groups = defaultdict(list)
            for file in files:
                groups[file.folder].append(file)
                groups[top.split_of(file)].append(file)
            for pair in dict.fromkeys(tuple(group) for group in groups.values() if len(group) == 2):
                for image, mask in permutations(pair):  # either may be the mask
                    yield image, mask, False


def _words_and_numbers(name: str) -> tuple[str, ...]:
    """A name without its punctuation and capitals."""
    return *words(name), *re.findall(r"\d+", name)


def _any_split(path: str) -> str:
    """The path with a star for each split's name, so that train/masks equals test/masks."""
    return re.sub("|".join(sorted(SPLITS, reverse=True)), "*", path, flags=re.IGNORECASE)
