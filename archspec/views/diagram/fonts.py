"""Tells the Graphviz inside pygraphviz where the fonts are."""

import html
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

_FOLDERS = ("/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "~/.fonts")
# All but the last have Helvetica's widths.
_FAMILIES = ("Liberation Sans", "Arimo", "Arial", "Nimbus Sans", "DejaVu Sans")


@contextmanager
def known_fonts() -> Iterator[None]:
    """Its fontconfig is too old for Linux systems' settings, and a slim container has no fonts.

    Matplotlib's DejaVu Sans is the last resort.
    """
    if sys.platform != "linux" or "FONTCONFIG_FILE" in os.environ:
        yield
        return
    matplotlib = find_spec("matplotlib")
    assert matplotlib and matplotlib.origin
    folders = (*_FOLDERS, str(Path(matplotlib.origin).parent / "mpl-data/fonts/ttf"))
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".conf") as config:
        config.write(
            f"<fontconfig>{''.join(f'<dir>{html.escape(folder)}</dir>' for folder in folders)}"
            '<cachedir prefix="xdg">fontconfig</cachedir><alias><family>Helvetica</family><prefer>'
            f"{''.join(f'<family>{family}</family>' for family in _FAMILIES)}"
            "</prefer></alias></fontconfig>"
        )
        config.flush()
        os.environ["FONTCONFIG_FILE"] = config.name
        try:
            with _without_font_warnings():
                yield
        finally:
            del os.environ["FONTCONFIG_FILE"]


@contextmanager
def _without_font_warnings() -> Iterator[None]:
    """It still reads the system's sample settings, and complains of what it does not know."""
    with tempfile.TemporaryFile() as log:
        original = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)
            log.seek(0)
            os.write(2, b"".join(line for line in log if not line.startswith(b"Fontconfig warn")))
