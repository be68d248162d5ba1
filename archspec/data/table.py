"""A CSV file of picture paths and labels."""

from __future__ import annotations

import csv
import io
import os
import re
import unicodedata
from collections import defaultdict
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from archspec.data.pictures import composed, load_pictures
from archspec.data.samples import SPLIT_NAMES, Layout, Notify, Splits
from archspec.diagnostics import ArchspecError, suggest

_HEADINGS = {
    "path": ("path", "file", "filename", "filepath", "image", "imagepath", "picture"),
    "label": ("label", "class", "classname", "category"),
    "split": ("split", "set"),
}
_END = "end"  # a last row, which an open quote swallows with all the rows before it


class _Table(NamedTuple):
    columns: dict[str, int]
    width: int
    rows: list[tuple[int, list[str]]]  # with their line numbers


def open_table(path: Path, layout: Layout, notify: Notify) -> Splits:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ArchspecError(f"{path} is not UTF-8 text", "save it as 'CSV UTF-8'") from None
    tables = (_parse(f"{text}\n{_END}", separator, path) for separator in ",;\t|")
    table = next(filter(None, tables), None)
    if table is None:
        raise ArchspecError(
            f"{path} has no columns called path and label", "start it with the line: path,label"
        )
    if table.rows and table.rows.pop()[1] != [_END]:
        raise ArchspecError(f"{path} has a quote that is never closed")
    entries: dict[str, tuple[str, str, int]] = {}
    spellings: dict[str, str] = {}
    for line, cells in table.rows:
        file, label, split = _entry(table, cells, path, line)
        if (other := spellings.setdefault(_likeness(label), label)) != label:
            message = f"{path}:{line}: '{label}' and '{other}' could be one class or two"
            raise ArchspecError(message, "spell each label in one way")
        *earlier, first = entries.setdefault(file, (label, split, line))
        if earlier != [label, split]:
            raise ArchspecError(
                f"{path}:{line}: this picture has another label or split on line {first}"
            )
    splits: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for file, (label, split, _) in entries.items():
        splits[split][0].append(file)
        splits[split][1].append(label)
    return {
        split: partial(load_pictures, f"{path} ({split})", files, labels, layout, notify)
        for split, (files, labels) in splits.items()
    }


@lru_cache(2**16)
def _likeness(label: str) -> str:
    """Equal for labels that differ in case, in unseen characters or in how a number is written."""
    seen = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", label))).casefold()
    return re.sub(r"^0*(\d+)([.,]0*)?$", r"\1", seen)


def _parse(text: str, separator: str, path: Path) -> _Table | None:
    """The table, if `separator` reveals a header or a first row that names a picture."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        rows = [
            (reader.line_num, [cell.strip() for cell in row])
            for row in reader
            if "".join(row).strip()
        ]
    except csv.Error as error:
        raise ArchspecError(f"{path}:{reader.line_num}: {error}") from None
    for position, (line, cells) in enumerate(rows[:10]):  # a title may stand above the header
        headings = ["".join(filter(str.isalnum, cell.lower())) for cell in cells]
        found = {
            role: [i for i, h in enumerate(headings) if h in names]
            for role, names in _HEADINGS.items()
        }
        if found["path"] and found["label"]:
            for role, columns in found.items():
                if len(columns) > 1:
                    raise ArchspecError(
                        f"{path}:{line}: both '{cells[columns[0]]}' and '{cells[columns[1]]}' "
                        f"could be the {role}",
                        "rename one",
                    )
            body = [row for row in rows[position + 1 :] if row[1] != cells]
            return _Table(
                {role: columns[0] for role, columns in found.items() if columns}, len(cells), body
            )
    if rows and len(rows[0][1]) == 2 and os.path.isfile(_located(rows[0][1][0], path)):
        return _Table({"path": 0, "label": 1}, 2, rows)
    return None


def _located(cell: str, table: Path) -> str:
    return os.path.normpath(table.parent / cell.replace("\\", "/"))


def _entry(table: _Table, cells: list[str], path: Path, line: int) -> tuple[str, str, str]:
    if any(cells[table.width :]):
        raise ArchspecError(
            f"{path}:{line}: this row has more cells than the header",
            "put quotes around a cell that holds the separator",
        )
    values = {
        role: cells[column] if column < len(cells) else "" for role, column in table.columns.items()
    }
    for role, value in values.items():
        if not value:
            raise ArchspecError(f"{path}:{line}: this row has no {role}")
    if re.search(r"\n.*[,;\t|]", values["label"]):
        raise ArchspecError(f"{path}:{line}: a stray quote makes one label of several rows")
    split = values.get("split", "train").lower()
    if split not in SPLIT_NAMES:
        raise ArchspecError(
            f"{path}:{line}: '{split}' is not a split", suggest(split, ("train", "val", "test"))
        )
    return (
        _located(values["path"], path),
        composed(" ".join(values["label"].split())),
        SPLIT_NAMES[split],
    )
