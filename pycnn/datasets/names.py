"""What the name of a file or folder says: its part, its class, or nothing at all."""

import re
import unicodedata
from collections import Counter
from pathlib import Path

PARTS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["test", "testing"], "test"),
    **dict.fromkeys(["val", "valid", "validation", "eval", "dev", "holdout"], "val"),
}
GENERIC = {  # words that say nothing about what is in a picture
    *("data", "dataset", "set", "split", "image", "img", "file", "folder", "raw", "final", "v"),
    *("example", "sample", "pred", "predict", "prediction", "unlabeled", "unlabelled"),
}


def part_in(name: str) -> str | None:
    """Which part a name speaks of: "train", "test", "val" or none.

    >>> [part_in(name) for name in ["seg_train", "TestSet", "valid2", "trains", "latest"]]
    ['train', 'test', 'val', None, None]
    """
    parts = {PARTS[word] for word in _words(name) if word in PARTS}
    return parts.pop() if len(parts) == 1 else None


def subject_of(name: str) -> list[str]:
    """The words that are neither generic nor a part's: none in test_images, one in test_tube."""
    return [w for w in _words(name) if w not in PARTS and w.removesuffix("s") not in GENERIC]


def is_generic(name: str) -> bool:
    """Whether a name such as Dataset, examples or test1 could not be a class's."""
    return bool(_words(name)) and not subject_of(name) and part_in(name) != "train"


def classes_in_names(paths: list[Path]) -> dict[Path, str]:
    """The class of each file that is called CLASS_anything, or else CLASS.12 or CLASS (12)."""
    for pattern in (r"([^_]+)_.*", r"(\D*?[^\W\d_])[ .(-]*\d+\)?"):
        found = {path: m[1] for path in paths if (m := re.fullmatch(pattern, path.stem))}
        if 2 * len(found) >= len(paths) or len(set(found.values())) > 1:
            return {path: composed(label) for path, label in found.items()}
    return {}


def longer_names(paths: list[Path]) -> list[str]:
    """What several of these files are called before their last number, such as great_dane."""
    counts = Counter(re.sub(r"[\W_]*\d+\)?$", "", path.stem) for path in paths)
    return [name for name, count in counts.items() if count > 1 and not name[-1:].isdigit()]


def composed(name: str) -> str:
    """The name with each accented letter as one character; macOS stores two."""
    return unicodedata.normalize("NFC", name)


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    spaced = re.sub(rf"({'|'.join(PARTS)})(?=set|data|im)", r"\1 ", spaced)
    return re.findall(r"[^\W\d_]+", spaced)
