import io
import shutil
import tarfile
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

from pycnn import InputError
from pycnn.datasets import listing, load
from tests.helpers import write_folders, write_image, write_npz


@pytest.fixture(autouse=True)
def scratch(monkeypatch, apart):
    """Whatever happens, nothing is left of the temporary folder, or beside it."""
    (folder := Path("scratch").resolve()).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield
    assert not list(folder.iterdir())


def pack(path, files):
    if path.endswith(".zip"):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
            for name, content in files.items():
                packed.writestr(name, content)
    else:
        with tarfile.open(path, "w:gz") as packed:
            for name, content in files.items():
                (member := tarfile.TarInfo(name)).size = len(content)
                packed.addfile(member, io.BytesIO(content))
    return path


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_an_archive_is_its_folder(kind):
    write_folders(names=["ant", "猫"])
    Path("images/ant/short.png").write_text("")
    data = load(path := shutil.make_archive("set", kind, ".", "images"))
    assert data.fingerprint() == load("images").fingerprint()
    assert list(data.skipped) == [Path(path, "images/ant/short.png").as_posix()]


def test_an_archive_of_archives_or_of_one_file():
    for split in ("train", "test"):
        write_folders(f"set/{split}")
        shutil.make_archive(f"outer/{split}", "zip", "set", split)
    assert (
        load(shutil.make_archive("all", "zip", "outer")).fingerprint() == load("set").fingerprint()
    )
    packed = pack("one.zip", {"a.npz": Path(write_npz()).read_bytes()})
    assert load(packed).fingerprint() == load("stripes.npz").fingerprint()


@pytest.mark.parametrize("path", ["set.zip", "set.tar.gz"])
@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"../out.png": b""}, "outside"),
        ({"a\\..\\..\\out.png": b""}, "outside"),
        ({"a/" * 33 + "b.png": b""}, "nested too deeply"),
        ({f"{i}.png": b"" for i in range(51)}, "too many files"),
        ({"a.png": bytes(600_000), "b.png": bytes(600_000)}, "too large"),
    ],
    ids=range(5),
)
def test_an_archive_past_a_limit_is_refused(monkeypatch, path, files, cause):
    monkeypatch.setattr(listing, "MAX_FILES", 50)
    monkeypatch.setattr(listing, "ANY_GROWTH", 10**6)
    with pytest.raises(InputError, match=f"{path}.*{cause}"):
        load(pack(path, files))


def test_an_absolute_path_or_a_link_leads_nowhere():
    with pytest.raises(InputError, match="outside"):
        load(pack("set.tgz", {str(Path("scratch/out.png").resolve()): b""}))
    with tarfile.open("set.tar", "w") as packed:
        link = tarfile.TarInfo("images/ant")
        link.type, link.linkname = tarfile.SYMTYPE, str(Path("scratch").resolve())
        packed.addfile(link)
        packed.add(write_folders())
    assert "a link" in load("set.tar").skipped["images/ant"]


def test_archives_within_archives_end():
    content = b""
    for _ in range(5):
        content = Path(pack("set.zip", {"inner.zip": content})).read_bytes()
    with pytest.raises(InputError, match="nested too deeply"):
        load("set.zip")


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_a_truncated_archive_is_refused(kind):
    path = Path(shutil.make_archive("set", kind, write_folders()))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 // 512 * 512 + 30])
    with pytest.raises(InputError, match="truncated"):
        load(path)


@pytest.mark.parametrize("into_the_header", [0, 200])
def test_a_tar_that_ends_between_files_or_in_a_header_is_refused(into_the_header):
    path = Path(shutil.make_archive("set", "tar", write_folders()))
    with tarfile.open(path) as packed:
        end = packed.getmembers()[-3].offset + into_the_header
    path.write_bytes(path.read_bytes()[:end])
    with pytest.raises(InputError, match="truncated"):
        load(path)


def images_of(classes, above=""):
    """Three for each class, by their names in an archive. Their grey is the class's number."""
    return {
        f"{above}{name}/{i}.png": write_image("a.png", np.full((2, 2), k, "u1")).read_bytes()
        for k, name in enumerate(classes)
        for i in range(3)
    }


def test_names_that_a_disk_might_merge_or_refuse_stay_apart():
    classes = ["A", "a", "what?", "aux"]
    data = load(pack("set.zip", images_of(classes)))
    assert sorted(data.classes) == sorted(classes)
    assert [data.classes[y] for y in data.train.labels] == [
        classes[grey] for grey in data.train.images[:, 0, 0, 0]
    ]


def test_accented_names_from_windows_own_tool_and_from_macos():
    names = {b"AAAA": "café".encode("cp850"), b"BB": "øl".encode("cp850"), b"CCC": "犬".encode()}
    content = Path(pack("set.zip", images_of(map(bytes.decode, names)))).read_bytes()
    for stand_in, name in names.items():
        content = content.replace(stand_in + b"/", name + b"/")
    Path("set.zip").write_bytes(content)
    assert load("set.zip").classes == ["café", "øl", "犬"]


def test_an_archive_may_be_32_folders_deep():
    assert load(pack("set.zip", images_of("ab", "x/" * 31))).classes == ["a", "b"]
