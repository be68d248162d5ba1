"""Tells a diagram as it was drawn from one that has been edited, which is the user's own work."""

import io
import re
import zlib
from typing import Any

from archspec.views.diagram.dot import MARK

_COMMENTS = {"svg": "<!-- {} -->", "pdf": "% {}", "dot": "// {}", "mmd": "%% {}"}


def with_checksum(content: bytes, format: str) -> bytes:
    if format not in _COMMENTS:
        return content
    return content + (_COMMENTS[format].format(f"checksum {_checksum(content)}") + "\n").encode()


def pixel_checksum(picture: Any) -> str:
    """For a PNG's comment, which painting programs keep while they write all else anew."""
    return f"pixels {zlib.crc32(picture.tobytes()):08x}"


def is_as_drawn(content: bytes) -> bool:
    if found := re.search(rb"(?m)^(?:<!--|//|%+) checksum (\w{8}).*\n?", content):
        return _checksum(content.replace(found[0], b"")) == found[1].decode()
    if found := re.search(rb"from source \w+, (pixels \w{8})", content):
        from PIL import Image

        try:
            with Image.open(io.BytesIO(content)) as picture:
                return pixel_checksum(picture).encode() == found[1]
        except (OSError, SyntaxError, Image.DecompressionBombError):
            return False
    return MARK.encode() in content


def _checksum(content: bytes) -> str:
    as_drawn = content.replace(b"\r\n", b"\n")  # git may have changed its line ends
    return f"{zlib.crc32(as_drawn):08x}"
