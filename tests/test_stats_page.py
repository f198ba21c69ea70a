"""The page of `stats`, as a browser lays it out."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import textmill

MEASURE = """<script>onload = () => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    const found = {
        ran: window.ran ?? false,
        tags: [...new Set(all(".textmill-stats *").map((node) => node.localName))],
        text: all(".textmill-stats")[0].innerText,
        axes: all("svg text").map((node) => node.textContent.trim()),
        overflow: document.body.scrollWidth - document.body.clientWidth,
        plots: Object.fromEntries(all("figure").map((figure) => [
            figure.querySelector("h2").innerText,
            [...figure.querySelectorAll("[stroke='#0072B2'], rect[fill='#0072B2']")]
                .reduce((width, shape) => width + shape.getBoundingClientRect().width, 0),
        ])),
        last: all("pre").map((node) => node.innerText),
    };
    document.body.textContent = `FOUND${JSON.stringify(found)}FOUND`;
}</script>"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Gives the document that Chromium makes of a page."""
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        (pytest.fail if os.environ.get("TEXTMILL_REQUIRE_SHARED") == "1" else pytest.skip)("needs Chromium")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom"
    flags += " --no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""

    def browser(page):
        Path("page.html").write_text(page, encoding="utf-8")
        profile, address = (
            f"--user-data-dir={tmp_path_factory.mktemp('profile')}",
            Path("page.html").resolve().as_uri(),
        )
        call = [program, *flags.split(), profile, address]
        return subprocess.run(call, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout

    return browser


def measured(browser, stats, width):
    """As in a notebook, where no policy would stop a script."""
    page = (
        f'<!doctype html><meta charset="utf-8"><body style="width:{width}px">{stats._repr_html_()}{MEASURE}'
    )
    return json.loads(html.unescape(re.search("FOUND(.*)FOUND", browser(page), re.DOTALL)[1]))


def test_a_pair_corpus_gets_every_plot_and_ends_with_its_signature(browser, shared):
    textmill.fetch("multi30k", from_=shared / "data/multi30k")
    stats = textmill.prepare("multi30k").stats()
    found = measured(browser, stats, 1100)
    titles = [
        f"{kind} {side}" for side in ("source", "target") for kind in ("Length of", "Frequency:", "Coverage:")
    ]
    assert list(found["plots"]) == [*titles, "Lengths of source and target"]
    assert min(found["plots"].values()) > 200
    assert found["last"] == [stats.signature, stats["citation"]]
    assert "<bos> Two young, White males are outside near many bushes. <eos>" in found["text"]
    assert found["overflow"] == 0


def test_corpus_text_stays_text_and_fits_a_phone(browser):
    markup = "</style></svg><img/src=x/onerror=ran=1><script>ran=1</script>&amp;\"'"
    names = ["<img/src=x>", "</text><a>"]
    row = {names[0]: f"{markup} {'long' * 500}", names[1]: markup, markup: markup}
    other = {**row, names[0]: f"<iframe>{markup}"}
    stats = textmill.prepare([row], valid=[other], field=names, label=markup, specials=[markup + "!"]).stats()
    found = measured(browser, stats, 360)
    assert not found["ran"]
    assert not {"img", "script", "iframe", "a"} & set(found["tags"])
    assert found["text"].count(markup) >= 6
    assert f"Tokens in {names[1]}" in found["axes"]
    assert found["overflow"] == 0


def test_the_page_needs_no_other_file_and_would_run_no_script(browser):
    page = textmill.prepare("sample").stats().to_html()
    assert not re.search(r"\b(src|href)=|url\(|@import|<script", page)
    document = browser(page.replace("</body>", "<script>document.title = 'ran'</script></body>"))
    assert "<title>sample – textmill stats</title>" in document
    assert document.count("<svg") == 3
