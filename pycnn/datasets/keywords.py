"""The words that pycnn knows in names of files and folders: for splits, for masks, and generic."""

import re
import unicodedata
from functools import lru_cache

IMAGE_SUFFIX = r"\.(?i:png|jpe?g|jfif|bmp|gif|webp|tiff?|p[gpbn]m|hei[cf]|avif)"
IMAGE_NAME = re.compile(rf"{IMAGE_SUFFIX}$")
SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["test", "testing"], "test"),
    **dict.fromkeys(["val", "valid", "validation", "validate", "eval", "dev", "holdout"], "val"),
}
# What people call the folders of a data set or a project, and what cameras call files.
GENERIC = re.compile(
    r"(data|dataset|set|subset|split|part|fold|batch|chunk|file|folder|test|testing|val|validation"
    r"|example|sample|demo|figure|fig|plot|asset|static|doc|result|output|pred|predict|prediction"
    r"|unlabell?ed|upload|image|img|pic|picture|photo|frame|vid|video|screenshot|capture|download"
    r"|dsc[nf]?|pxl|gopr|dji|mvimg|win|fb|whatsapp|aug)s?"
)
MASK = re.compile(
    r"mask(?:ed|s)?|label(?:ids|s)?|annot(?:ations?)?|ground_?truths?|trimaps?|segmentations?"
    r"|(?<![a-z])(?:gt|seg|truth|target|anno)(?![a-z])|_l$",
    re.IGNORECASE,
)


def is_image(name: str) -> bool:
    """Whether a file's name ends as that of an image does."""
    return bool(IMAGE_NAME.search(name))


@lru_cache(4096)
def words(name: str) -> tuple[str, ...]:
    """The words in a name or a path, in small letters and without any digits.

    >>> words("TrainImages/testset_2")
    ('train', 'images', 'test', 'set')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    spaced = re.sub(rf"({'|'.join(SPLITS)})(?=set|data|im|annot|mask|label)", r"\1 ", spaced)
    return tuple(re.findall(r"[^\W\d_]+", spaced))


@lru_cache(4096)
def mask_words(name: str) -> int:
    """How many words of a name speak of a mask."""
    return len(MASK.findall(name))


def split_in(name: str) -> str | None:
    """The split that a name speaks of: "train", "val", "test" or none.

    >>> [split_in(name) for name in ["seg_train", "TestSet", "valid2", "trains", "latest"]]
    ['train', 'test', 'val', None, None]
    """
    splits = {SPLITS[word] for word in words(name) if word in SPLITS}
    return splits.pop() if len(splits) == 1 else None


def subject(name: str) -> tuple[str, ...]:
    """The words of a name, apart from generic ones and those for splits and masks.

    Two names are splits of one data set only if they have the same subject.

    >>> subject("train_images"), subject("test1"), subject("test_tube")
    ((), (), ('tube',))
    """
    return tuple(
        word
        for word in words(name)
        if not (word in SPLITS or GENERIC.fullmatch(word) or MASK.fullmatch(word))
    )


def is_generic(name: str) -> bool:
    """Whether a name says nothing of what an image shows, as fold2, IMG and 20240131 do not."""
    if words(name):
        return all(map(GENERIC.fullmatch, words(name)))
    return bool(re.match(r"(19|20)\d\d-?\d\d-?\d\d", name))


def composed(name: str) -> str:
    """The name with each accented letter as one character; macOS stores two."""
    return unicodedata.normalize("NFC", name)
