"""The data sets that can be asked for by name, and downloading each of them once.

A download grows in a hidden draft file, so that a later call can go on from where it stopped.
The file gets its real name only after its checksum is right.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pycnn.datasets.context import Progress
from pycnn.datasets.listing import expanded
from pycnn.support import InputError, PathLike, open_maybe_gzipped

MNIST = Path(__file__).parent / "mnist"  # it comes with the package
TIMEOUT = 15  # seconds of silence before the next host is tried


class Remote(NamedTuple):
    """A data set to download."""

    hosts: list[str]
    files: dict[str, str]  # each file's name, and its SHA-256
    unpacked: bool  # whether those are of the unpacked bytes, since some hosts gzip the files anew
    max_bytes: int  # of any one file
    classes: list[str]

    def is_genuine(self, path: PathLike, name: str) -> bool:
        """Whether the file at `path` is this set's file called `name`."""
        with (
            suppress(InputError),
            open_maybe_gzipped(path) if self.unpacked else Path(path).open("rb") as file,
        ):
            return hashlib.sha256(file.read(self.max_bytes + 1)).hexdigest() == self.files[name]
        return False


FASHION = Remote(
    hosts=[
        "https://storage.googleapis.com/tensorflow/tf-keras-datasets/",
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
    ],
    files={
        "train-images-idx3-ubyte.gz": (
            "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888"
        ),
        "train-labels-idx1-ubyte.gz": (
            "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9"
        ),
        "t10k-images-idx3-ubyte.gz": (
            "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b"
        ),
        "t10k-labels-idx1-ubyte.gz": (
            "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34"
        ),
    },
    unpacked=True,
    max_bytes=47_040_016,
    classes=[
        *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
        *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
    ],
)
CIFAR10 = Remote(
    hosts=["https://www.cs.toronto.edu/~kriz/"],
    files={
        "cifar-10-binary.tar.gz": "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"
    },
    unpacked=False,
    max_bytes=170_052_171,
    classes=[
        *("airplane", "automobile", "bird", "cat", "deer"),
        *("dog", "frog", "horse", "ship", "truck"),
    ],
)
REMOTE = {"fashion-mnist": FASHION, "cifar10": CIFAR10}
NAMES = ["mnist", *REMOTE]


def known_name(source: PathLike) -> str | None:
    """The data set that a string names, if any. A folder called mnist is "./mnist"."""
    name = str(source).lower().replace("_", "-").replace("-10", "10")
    return name if isinstance(source, str) and name in NAMES else None


def fetch(name: str, progress: Progress) -> Path:
    """The folder or archive that holds a data set, after downloading whatever it lacks."""
    if name == "mnist":
        return MNIST
    remote = REMOTE[name]
    folder = expanded(os.getenv("PYCNN_DATA") or "~/.cache/pycnn") / name
    if len(list(folder.rglob("*_batch*.bin"))) == 6:  # CIFAR-10, unpacked by hand
        return folder
    for file in remote.files:
        path = folder / file.removesuffix(".gz")
        if not path.exists():
            path = folder / file
        if not path.exists():
            _download(remote, path, progress)
        elif not remote.is_genuine(path, file):
            raise InputError(f"{path} is not {name}'s: its checksum is wrong; delete it")
    return folder if remote.unpacked else folder / file


def _download(remote: Remote, target: Path, progress: Progress) -> None:
    """Try each host in turn. If all fail, say why each did."""
    draft = target.with_name(f".{target.name}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
    except OSError as error:
        raise InputError(
            f"{target} is missing and cannot be written ({error.strerror}); "
            "set PYCNN_DATA to a folder that has the set, or one that you can write to"
        ) from error

    def try_host(url: str) -> str | None:
        """Complete the draft from one host. Returns what went wrong, if anything."""
        inherited = _size(draft)
        while True:  # ask again, for as long as each reply brings more
            before = _size(draft)
            failure = _request(url, draft, remote.max_bytes, progress)
            if not failure:
                break
            if _size(draft) <= before:
                return failure
        if remote.is_genuine(draft, target.name):
            return None
        is_page = b"<html" in draft.read_bytes()[:999].lower()
        draft.write_bytes(b"")
        if inherited:  # the fault may lie in the bytes from before
            return try_host(url)
        return "a web page, not the data" if is_page else "wrong checksum"

    report = f"could not download {target.name}:"
    for host in remote.hosts:
        failure = try_host(host + target.name)
        if target.exists():  # another process was quicker
            draft.unlink(missing_ok=True)
            return
        if not failure:
            draft.replace(target)
            return
        report += f"\n  {host}{target.name}: {failure}"
    report += f"\nPut {', '.join(remote.files)} in {target.parent} by hand (PYCNN_DATA moves it)."
    if _size(draft):
        report += f"\nOr try again: the download goes on from its {_size(draft):,} bytes."
    else:
        draft.unlink(missing_ok=True)
    if "CERTIFICATE_VERIFY_FAILED" in report:
        report += "\nOn macOS, first run 'Install Certificates.command' in Python's folder."
    raise InputError(report)


def _request(url: str, draft: Path, max_bytes: int, progress: Progress) -> str | None:
    """Add the rest of the file to the draft. urllib follows redirects, and keeps the Range."""
    from http.client import HTTPException  # these are slow to import, and seldom needed
    from urllib.request import Request, urlopen

    start = _size(draft)
    request = Request(url, headers={"Range": f"bytes={start}-"} if start else {})
    try:
        with urlopen(request, timeout=TIMEOUT) as reply, draft.open("r+b") as file:
            if reply.status != 206:  # which is "Partial Content"; so this host starts from 0
                start = file.truncate(0)
            file.seek(start)
            size = start + (reply.length or max_bytes)
            while file.write(reply.read1(2**16)):
                if file.tell() > max_bytes:  # it is some other file, as its checksum will show
                    return None
                progress(f"downloading {url.rpartition('/')[2]}", file.tell() / size)
            if reply.length:  # what was promised and has not come
                return f"cut off after {file.tell():,} of {size:,} bytes"
    except (OSError, HTTPException) as error:
        if getattr(error, "code", 0) != 416:  # "Range Not Satisfiable": the draft is complete
            return str(getattr(error, "reason", error))
    return None


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
