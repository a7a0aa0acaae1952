"""Fetching a set once. A file gets its name only after its checksum is right."""

import hashlib
import os
import tempfile
from pathlib import Path

from pycnn.datasets.catalog import CIFAR10, REMOTE, Remote
from pycnn.datasets.formats import cifar
from pycnn.datasets.reading import Progress
from pycnn.support.errors import InputError
from pycnn.support.files import open_maybe_gzipped

TIMEOUT = 15.0  # seconds of silence before the next host is tried


def fetch(name: str, progress: Progress) -> Path:
    """The folder or archive that holds a set, after downloading whatever it lacks."""
    remote = REMOTE[name]
    folder = Path(os.environ.get("PYCNN_DATA") or "~/.cache/pycnn").expanduser() / name
    if remote is CIFAR10:
        for unpacked in (folder, folder / "cifar-10-batches-bin"):
            if unpacked.is_dir() and len(cifar.find(unpacked)) == 6:
                return unpacked
    for file in remote.files:
        copies = [
            path for path in (folder / file.removesuffix(".gz"), folder / file) if path.exists()
        ]
        if not copies:
            _download(remote, folder / file, progress)
        elif not is_genuine(copies[0], remote, file):
            raise InputError(f"{copies[0]} is not {name}'s: its checksum is wrong; delete it")
    return folder if remote.unpacked else folder / next(iter(remote.files))


def is_genuine(path: Path, remote: Remote, name: str) -> bool:
    """Whether the file at `path` is the set's file called `name`."""
    digest, size = hashlib.sha256(), 0
    try:
        with open_maybe_gzipped(path) if remote.unpacked else path.open("rb") as file:
            while size <= remote.max_bytes and (block := file.read(2**20)):
                digest.update(block)
                size += len(block)
    except InputError:
        return False
    return digest.hexdigest() == remote.files[name]


def _download(remote: Remote, target: Path, progress: Progress) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        drafts = tempfile.TemporaryDirectory(prefix=".download-", dir=target.parent)
    except OSError as error:
        raise InputError(
            f"{target} is missing and cannot be written ({error.strerror}); "
            "set PYCNN_DATA to a folder that has the set, or one that you can write to"
        ) from error
    failures = []
    with drafts:
        draft = Path(drafts.name) / target.name
        for url in (host + target.name for host in remote.hosts):
            if not (failure := _try(url, draft, remote, progress)):
                draft.replace(target)
                return
            failures.append(f"  {url}: {failure}")
    advice = f"Put {', '.join(remote.files)} in {target.parent} by hand (PYCNN_DATA moves it)."
    if "CERTIFICATE_VERIFY_FAILED" in "".join(failures):
        advice += "\nOn macOS, first run 'Install Certificates.command' in Python's folder."
    raise InputError("\n".join([f"could not download {target.name}:", *failures, advice]))


def _try(url: str, draft: Path, remote: Remote, progress: Progress) -> str | None:
    """Download to `draft`. Returns what went wrong, if anything did."""
    import http.client  # these are slow to import, and seldom needed
    import urllib.request

    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT) as reply, draft.open("wb") as file:
            size = reply.length or remote.max_bytes
            while file.tell() <= remote.max_bytes and (block := reply.read(2**16)):
                file.write(block)
                progress(f"downloading {draft.name}", min(1, file.tell() / size))
            if reply.length and file.tell() <= remote.max_bytes:
                return f"cut off after {file.tell():,} of {size:,} bytes"
    except (OSError, http.client.HTTPException) as error:
        return str(getattr(error, "reason", error))
    if is_genuine(draft, remote, draft.name):
        return None
    with draft.open("rb") as file:
        return (
            "a web page, not the data" if b"<html" in file.read(999).lower() else "wrong checksum"
        )
