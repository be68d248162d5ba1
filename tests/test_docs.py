"""Generated files are fresh, examples compile, and links lead somewhere."""

import re
from pathlib import Path

import generate
import pytest

from archspec.views.diagram import draw
from archspec.views.diagram.page import stamp

ROOT = generate.DOCS.parent
PAGES = [*ROOT.glob("*.md"), *generate.DOCS.glob("*.md")]


def test_generated_texts_are_fresh():
    for name, text in generate.texts().items():
        assert (generate.DOCS / name).read_text(encoding="utf-8") == text, "run: make docs"


def test_pictures_are_fresh():
    pictures = generate.pictures()
    assert {path.name for path in generate.DOCS.rglob("*.svg")} == {Path(p).name for p in pictures}
    for name, (network, across) in pictures.items():
        expected = stamp(draw(network, "dot", across=across).decode())
        assert expected in (generate.DOCS / name).read_text(encoding="utf-8"), "run: make docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, load):
    text = page.read_text(encoding="utf-8")
    for example in re.findall(r"```yaml\n(.*?)```", text, re.DOTALL):
        assert not load(example).warnings
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target
