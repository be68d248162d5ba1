"""Gives Graphviz a font on systems that have none, such as slim containers."""

import atexit
import html
import os
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

_SYSTEM_CONFIG = "/etc/fonts/fonts.conf"


def ensure_a_font() -> None:
    """Without one, every letter is drawn as an empty box. Matplotlib carries DejaVu Sans."""
    if sys.platform != "linux" or "FONTCONFIG_FILE" in os.environ or os.path.exists(_SYSTEM_CONFIG):
        return
    matplotlib = find_spec("matplotlib")
    assert matplotlib and matplotlib.origin
    fonts = Path(matplotlib.origin).parent / "mpl-data/fonts/ttf"
    with tempfile.NamedTemporaryFile("w", suffix=".conf", delete=False) as config:
        config.write(
            f"<fontconfig><dir>{html.escape(str(fonts))}</dir>"
            '<cachedir prefix="xdg">fontconfig</cachedir>'
            "<alias><family>Helvetica</family><prefer><family>DejaVu Sans</family></prefer></alias>"
            "</fontconfig>"
        )
    atexit.register(os.unlink, config.name)
    os.environ["FONTCONFIG_FILE"] = config.name
