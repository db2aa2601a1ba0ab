import re

import pytest
from defusedxml import ElementTree

from scripts import pictures


def test_the_readmes_picture_is_current():
    assert pictures.PICTURE.read_text(encoding="utf-8") == pictures.picture(), "run `make pictures`"


def test_the_picture_is_self_contained():
    svg = pictures.PICTURE.read_text(encoding="utf-8")
    assert "This plan" in "".join(ElementTree.fromstring(svg).itertext()).replace("\xa0", " ")
    assert re.findall(r"https?://[^\"]*|url\((?!#)|@import", svg) == ["http://www.w3.org/2000/svg"]


@pytest.mark.engine
def test_the_readmes_comment_is_current():
    assert pictures.README.read_text(encoding="utf-8") == pictures.readme(), "run `make pictures`"
