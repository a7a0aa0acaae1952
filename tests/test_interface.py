"""What is public is in the manual, and the folders depend on each other as it says."""

import re

import pycnn
from pycnn import plots
from tests.helpers import TESTS


def test_the_library_page_has_every_public_name():
    code = re.findall(r"`([^`\n]+)`", (TESTS.parent / "docs/library.md").read_text("utf-8"))
    public = {*pycnn.__all__, *plots.__all__, *pycnn.datasets.__all__, *pycnn.presets.__all__}
    assert public - set(re.findall(r"\w+", " ".join(code))) == set()


def test_imports_run_one_way_as_the_architecture_page_says():
    page = (TESTS.parent / "docs/architecture.md").read_text("utf-8")
    rows = re.findall(r"^\| (`.*?`) \|", page.partition("## The parts")[2].split("\n## ")[0], re.M)
    depth = {part: i for i, row in enumerate(rows) for part in re.findall(r"`(\w+)", row)}
    package = TESTS.parent / "pycnn"
    for file in package.rglob("*.py"):
        if (own := file.relative_to(package).parts[0].removesuffix(".py")).startswith("__"):
            continue
        used = re.findall(r"^ *from pycnn(?:\.| import )(\w+)", file.read_text("utf-8"), re.M)
        assert [p for p in used if p != own and depth.get(p, len(rows)) <= depth[own]] == [], file
