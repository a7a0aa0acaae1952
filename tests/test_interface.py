"""What was released keeps working, and what is public is in the manual."""

import re

import pycnn
from pycnn import plots
from tests.helpers import TESTS
from tests.interface import interface


def test_every_released_name_argument_and_flag_is_still_there():
    released = (TESTS / "released_interface.txt").read_text().splitlines()
    assert set(released) - set(interface()) == set()


def test_the_library_page_has_every_public_name():
    code = re.findall(r"`([^`\n]+)`", (TESTS.parent / "docs/library.md").read_text("utf-8"))
    public = {*pycnn.__all__, *plots.__all__, *pycnn.datasets.__all__, *pycnn.presets.__all__}
    assert public - set(re.findall(r"\w+", " ".join(code))) == set()
