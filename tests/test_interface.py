"""What is public is in the manual, and the folders depend on each other as it says."""

import inspect
import re

import pytest

import pycnn
from pycnn import plots
from pycnn.layers import LAYERS
from pycnn.losses import LOSSES
from pycnn.trainers import TRAINERS
from tests.helpers import TESTS


def test_the_library_page_has_every_public_name():
    code = re.findall(r"`([^`\n]+)`", (TESTS.parent / "docs/library.md").read_text("utf-8"))
    public = {*pycnn.__all__, *plots.__all__, *pycnn.datasets.__all__, *pycnn.presets.__all__}
    assert public - set(re.findall(r"\w+", " ".join(code))) == set()


def test_imports_run_one_way_as_the_architecture_page_says():
    page = (TESTS.parent / "docs/architecture.md").read_text("utf-8")
    table = page.partition("## The folders")[2].split("\n## ")[0]
    rows = re.findall(r"^\| (`.*?`) \|", table, re.M)
    depth = {folder: i for i, row in enumerate(rows) for folder in re.findall(r"`(\w+)", row)}
    package = TESTS.parent / "pycnn"
    for file in package.rglob("*.py"):
        own = file.relative_to(package).parts[0].removesuffix(".py")
        if own.startswith("__"):
            continue
        code = re.sub(r"if TYPE_CHECKING:\n(    .*\n)+", "", file.read_text("utf-8"))
        used = re.findall(r"^ *from pycnn(?:\.| import )(\w+)", code, re.M)
        assert [p for p in used if p != own and depth.get(p, len(rows)) <= depth[own]] == [], file


@pytest.mark.parametrize(
    ("base", "listed"), [(pycnn.Layer, LAYERS), (pycnn.Loss, LOSSES), (pycnn.Trainer, TRAINERS)]
)
def test_the_lists_of_classes_have_all_that_are_exported(base, listed):
    classes = filter(inspect.isclass, (getattr(pycnn, name) for name in pycnn.__all__))
    assert list(listed) == [kind for kind in classes if issubclass(kind, base) and kind is not base]
