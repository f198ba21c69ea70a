"""Runs the Python examples of each page, in order and in one namespace."""

import re

import pytest

from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def read(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(read(page))], ids=lambda page: page.name
)
def test_examples(page, request):
    text, namespace = read(page), {"__name__": page.stem}
    for example in EXAMPLE.finditer(text):
        for name in re.findall(r'"(ptb|ptb-char|wikitext2)"', example[1]):
            request.getfixturevalue("adopt")(name)
        # Blank lines make a traceback's line numbers the page's.
        exec(compile("\n" * text.count("\n", 0, example.start(1)) + example[1], page, "exec"), namespace)
