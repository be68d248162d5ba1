"""Writing a file whole or not at all, and only where nothing is lost by it."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from archspec.diagnostics import LETTERS, ArchspecError

PARTIAL_PREFIX = ".partial-"


def require_no_input(output: Path, inputs: Iterable[Path]) -> None:
    if output.exists() and any(path.exists() and path.samefile(output) for path in inputs):
        raise ArchspecError(f"{output} is this command's own input", "choose another output")


def require_free(output: Path, inputs: Iterable[Path], *, force: bool, why: str = "") -> None:
    """`force` allows replacing a file, but never an input or a device such as /dev/null."""
    require_no_input(output, inputs)
    if output.exists() and not (output.is_file() or output.is_dir()):
        raise ArchspecError(f"{output} is not a regular file", "choose another output")
    if output.exists() and not force:
        raise ArchspecError(
            f"{output} exists{why}", "choose another output, or replace it with --force"
        )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has succeeded."""
    target = Path(os.path.realpath(path)) if path.is_symlink() else path
    target.parent.mkdir(parents=True, exist_ok=True)
    # The ending is kept because Keras and Pillow choose their format by it.
    scratch = target.with_name(f"{PARTIAL_PREFIX}{os.getpid()}-{path.name}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        with suppress(OSError):  # a private file stays so
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write(path: Path, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def safe_name(text: str) -> str:
    kept = re.sub(rf"[^{LETTERS}.-]+", "_", text).strip(".")
    return kept.encode()[:200].decode(errors="ignore") or "network"


def relative(path: str, folder: Path) -> str:
    """As a spec in `folder` names the file. A shipped spec's name stays as it is."""
    if not os.path.isfile(path):
        return path
    return Path(os.path.relpath(os.path.realpath(path), os.path.realpath(folder))).as_posix()
