"""The code in the docs runs, page by page, on less data than the pages ask for.

A Python block that starts with `# NAME.py` is a file to save; any other is run. Each line of a
shell block is a command, which must succeed unless it ends in `# fails`.
"""

import re
import shlex
from pathlib import Path

import pytest

from tests.helpers import TESTS, python

ROOT = TESTS.parent
PAGES = sorted((ROOT / "docs").rglob("*.md"))
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
WITH_CODE = [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))]


def run(line, cli):
    program, *words = shlex.split(line, comments=True)
    if program == "python":
        return python(*words)
    if words[0] in ("train", "compare"):
        words += ["--limit", 200, "--epochs", 1]
    return cli(*words)


@pytest.mark.parametrize("page", WITH_CODE, ids=lambda page: page.stem)
def test_a_pages_code_runs(page, cli):
    names = {}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if file := re.match(r"# (\w+\.py)\n", code):
            compile(code, file[1], "exec")
            Path(file[1]).write_text(code, "utf-8")
        elif language == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                status, out, err = run(line, cli)
                if line.endswith("# fails"):
                    assert status == 1 and "FAILED" in out, (line, out, err)
                else:
                    assert status == 0, (line, out, err)


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.stem)
def test_a_pages_links_lead_somewhere(page):
    links = re.findall(r"\]\(([\w./-]+)[#)]", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
