"""Fetching a set once. A file gets its name only after its checksum is right."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from pycnn.datasets.catalog import REMOTE, Remote
from pycnn.datasets.reading import Progress
from pycnn.datasets.tree import AnyFile, expanded
from pycnn.support import InputError, open_maybe_gzipped

TIMEOUT = 15.0  # seconds of silence before the next host is tried


def fetch(name: str, progress: Progress) -> Path:
    """The folder or archive that holds a set, after downloading whatever it lacks."""
    remote = REMOTE[name]
    folder = expanded(os.environ.get("PYCNN_DATA") or "~/.cache/pycnn") / name
    if name == "cifar10" and len([*folder.rglob("*_batch*.bin")]) == 6:  # unpacked by hand
        return folder
    for file in remote.files:
        unzipped = folder / file.removesuffix(".gz")
        path = unzipped if unzipped.exists() else folder / file
        if not path.exists():
            _download(remote, path, progress)
        elif not is_genuine(path, remote, file):
            raise InputError(f"{path} is not {name}'s: its checksum is wrong; delete it")
    return folder if remote.unpacked else folder / next(iter(remote.files))


def is_genuine(path: AnyFile, remote: Remote, name: str) -> bool:
    """Whether the file at `path` is the set's file called `name`."""
    with (
        suppress(InputError),
        open_maybe_gzipped(path) if remote.unpacked else Path(path).open("rb") as file,
    ):
        return hashlib.sha256(file.read(remote.max_bytes + 1)).hexdigest() == remote.files[name]
    return False


def _download(remote: Remote, target: Path, progress: Progress) -> None:
    """What has arrived stays in one hidden file, so that even the next call goes on from there."""
    draft = target.with_name(f".{target.name}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
    except OSError as error:
        raise InputError(
            f"{target} is missing and cannot be written ({error.strerror}); "
            "set PYCNN_DATA to a folder that has the set, or one that you can write to"
        ) from error
    failures = []
    try:
        for host in remote.hosts:
            url = host + target.name
            failure = _try_host(url, draft, remote, progress)
            if target.exists():  # another process was quicker
                return
            if not failure:
                draft.replace(target)
                return
            failures.append(f"  {url}: {failure}")
    finally:
        if target.exists() or not _size(draft):
            draft.unlink(missing_ok=True)
    advice = f"Put {', '.join(remote.files)} in {target.parent} by hand (PYCNN_DATA moves it)."
    if draft.exists():
        advice += f"\nOr try again: the download goes on from its {_size(draft):,} bytes."
    if "CERTIFICATE_VERIFY_FAILED" in "".join(failures):
        advice += "\nOn macOS, first run 'Install Certificates.command' in Python's folder."
    raise InputError("\n".join([f"could not download {target.name}:", *failures, advice]))


def _try_host(url: str, draft: Path, remote: Remote, progress: Progress) -> str | None:
    """Ask again for as long as each answer brings more. Returns what went wrong, if anything."""
    inherited = _size(draft)
    while True:
        before, failure = _size(draft), _request(url, draft, remote, progress)
        if not failure or _size(draft) <= before:
            break
    if failure or is_genuine(draft, remote, url.rpartition("/")[2]):
        return failure
    is_page = b"<html" in draft.read_bytes()[:999].lower()
    draft.write_bytes(b"")
    if inherited:  # the fault may lie in the bytes from before
        return _try_host(url, draft, remote, progress)
    return "a web page, not the data" if is_page else "wrong checksum"


def _request(url: str, draft: Path, remote: Remote, progress: Progress) -> str | None:
    """Add the rest of the file to `draft`. urllib follows redirects, and keeps the Range."""
    import http.client  # these are slow to import, and seldom needed
    import urllib.request

    start = _size(draft)
    request = urllib.request.Request(url, headers={"Range": f"bytes={start}-"} if start else {})
    try:
        with urllib.request.urlopen(request, timeout=TIMEOUT) as reply, draft.open("r+b") as file:
            if reply.status != http.HTTPStatus.PARTIAL_CONTENT:  # this host starts from 0
                start = file.truncate(0)
            file.seek(start)
            size = start + reply.length if reply.length else remote.max_bytes
            while file.tell() <= remote.max_bytes and (block := reply.read1(2**16)):
                file.write(block)
                progress(f"downloading {url.rpartition('/')[2]}", min(1, file.tell() / size))
            if reply.length and file.tell() <= remote.max_bytes:
                return f"cut off after {file.tell():,} of {size:,} bytes"
    except (OSError, http.client.HTTPException) as error:
        if getattr(error, "code", 0) != http.HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # all here
            return str(getattr(error, "reason", error))
    return None


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
