"""report.html, as a browser sees it."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import tiny

NAMES = ["<img src=x onerror=alert(1)>", '$a$ & "b"', "{{ 7 * 7 }} é"]
PROBE = """<!doctype html><iframe src="run/report.html" width="1100" onload="
  const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  document.body.textContent = JSON.stringify({
    title: page.title,
    accuracy: page.getElementById('accuracy').textContent,
    classes: all('#classes tbody th').map(cell => cell.textContent),
    confusion: all('#confusion td').map(cell => Number(cell.textContent)),
    mistakes: all('#mistakes figcaption').map(caption => caption.firstChild.textContent),
    pictures: all('img').map(image => image.src.startsWith('data:') && image.naturalWidth > 0),
    diagram: all('#diagram svg')[0].getBoundingClientRect().height,
    active: all('script, link, [onerror]').length,
    overflow: page.documentElement.scrollWidth > page.documentElement.clientWidth,
  })"></iframe>"""


def in_chromium(page):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom
        --disable-background-networking --disable-component-update --user-data-dir=profile
        --allow-file-access-from-files""".split()
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    Path("probe.html").write_text(page)
    command = [chromium, *flags, Path("probe.html").resolve().as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))


def test_the_report_in_a_browser(load, tmp_path):
    tiny.photos("data/train", names=NAMES)
    tiny.photos("data/test", (2, 2, 2), NAMES, seed=1)
    shutil.copy(f"data/train/{NAMES[0]}/0.png", f"data/test/{NAMES[2]}/wrong.png")
    load(f"{tiny.SPEC}    name: </title><script>").train("data", out="run", epochs=5)
    assert str(tmp_path) not in Path("run/report.html").read_text()

    seen = in_chromium(PROBE)
    assert (seen["title"], seen["accuracy"]) == ("</title><script>", "85.7%")
    assert seen["classes"] == sorted(NAMES)
    assert seen["confusion"] == [2, 0, 0, 0, 2, 0, 0, 1, 2]
    (mistake,) = seen["mistakes"]
    assert mistake.startswith(f"{NAMES[2]}, taken for {NAMES[0]}")
    assert seen["pictures"] == [True] * 3  # loss, accuracy and the mistake
    assert seen["diagram"] > 200 and not seen["active"] and not seen["overflow"]


def test_many_classes_get_a_heat_map_in_place_of_a_table(load):
    spec = "input: [4]\nlearner: [dense: [200, softmax]]\ntrain: {batch_size: 500}"
    load(spec).train("synthetic", out="run", epochs=1)
    report = Path("run/report.html").read_text()
    assert 'alt="confusion matrix' in report and len(report) < 500_000
