"""Images and their masks, which share a name apart from words such as image and mask.

A name alone proves nothing, since cats/1.jpg and dogs/1.jpg share one too. A mask has few values.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from statistics import median

from pycnn.datasets import names
from pycnn.datasets.finding.candidate import Candidate
from pycnn.datasets.imagetable import Row
from pycnn.datasets.reading import LoadOptions
from pycnn.datasets.tree import File, Folder

ROLE = re.compile(rf"(?i){names.MASK.pattern}|images?|img|_sat$")


def candidates(top: Folder, source: File | Folder | None, options: LoadOptions) -> list[Candidate]:
    """One for each way in which masks are named after their images, the largest first."""
    from pycnn.datasets.masks import flatness

    given = set[File]()
    if isinstance(source, Folder) and options.task in (None, "masks"):
        home = names.any_split(source.path)  # train/masks also stands for test/masks
        given = {file for file in top.all_images if names.any_split(file.folder).startswith(home)}
    # A way of naming masks is what their paths add to their images': {"masks"}, or ".png".
    ways = defaultdict[tuple[bool, object], list[Row]](list)
    for image, mask, is_named in _namesakes(top, given):
        words = frozenset(names.words(mask.folder + mask.stem)) - {*names.words(str(image))}
        way = words or mask.folder.removeprefix(image.folder) + mask.name.removeprefix(mask.stem)
        if mask in given or not given:
            ways[is_named, way].append(Row(image, (str(mask),), top.split_of(image), mask))

    found = []
    for (is_named, _), rows in sorted(ways.items(), key=lambda item: -len(item[1])):
        sample = rows[:: 1 + len(rows) // 3]
        # The share of the pixels that have a few values: about 1 in masks, and 0.2 in photos.
        flat = median(flatness(row.mask) for row in sample if row.mask)
        stands_out = flat > 0.8 and flat - median(flatness(row.file) for row in sample) > 0.3
        if (stands_out and len(rows) > 2) or (is_named and (flat > 0.8 or options.task == "masks")):
            training = [row for row in rows if row.split == "train"] or rows
            home = posixpath.commonpath([posixpath.dirname(row.label[0]) for row in training])
            own = replace(options, labels=str(source) if given else home or ".", task="masks")
            is_sure = options.task or (is_named and stands_out)
            doubt = f"{rows[0].mask} may be an image, or the mask of {rows[0].file}"
            found.append(Candidate("masks", rows, own, None if is_sure else doubt))

    first: dict[File, Row] = {}  # of an image's several masks, that of the commonest way
    for row in (row for candidate in found for row in candidate.rows):
        if first.setdefault(row.file, row) != row and not given:
            found[0].doubt = f"{row.file} has several masks: {first[row.file].mask} and {row.mask}"
    return [replace(found[0], rows=[*first.values()])] if given and found else found


def _namesakes(top: Folder, given: set[File]) -> Iterator[tuple[File, File, bool]]:
    """Each image with a file that may be its mask, and whether that file is called a mask."""
    namesakes = defaultdict(list)
    for file in top.all_images:
        namesakes[_pieces(ROLE.sub(" ", file.stem))].append(file)
    for key, files in namesakes.items():
        if len(files) == 1 and names.mask_words(files[0].stem):  # 7_mask_2 may belong to 7
            files = files + namesakes.get(key[:-1], [])[:1]
        marks = {
            f: (f in given, names.mask_words(f.folder) + names.mask_words(f.stem)) for f in files
        }
        fewest = min(marks.values())
        images = [file for file in files if marks[file] == fewest]
        for mask in [file for file in files if marks[file] > fewest]:
            place = set(_pieces(mask.folder))
            yield max(images, key=lambda file: len(place & {*_pieces(file.folder)})), mask, True
        # Without such words, a pair is the only two of a name in their folder or in their split.
        groups = defaultdict[str, list[File]](list)
        for file in files if images == files else ():
            groups[file.folder].append(file)
            groups[top.split_of(file)].append(file)
        for pair in dict.fromkeys(tuple(group) for group in groups.values() if len(group) == 2):
            yield from ((image, mask, False) for image, mask in permutations(pair))


def _pieces(name: str) -> tuple[str, ...]:
    return *names.words(name), *re.findall(r"\d+", name)
