"""Opens whatever `--data` names."""

from pathlib import Path

from archspec.data.folders import open_folder
from archspec.data.named import DATA_SETS, open_named
from archspec.data.npz import open_npz
from archspec.data.samples import Layout, Notify, Splits
from archspec.data.synthetic import SYNTHETIC, open_synthetic
from archspec.data.table import open_table
from archspec.diagnostics import ArchspecError, nearest

NAMES = (*DATA_SETS, SYNTHETIC)


def locate(data: str) -> str:
    """An absolute path, or a data set's name. A path that exists wins over a name."""
    if data and Path(data).expanduser().exists():
        return str(Path(data).expanduser().resolve())
    if data in NAMES:
        return data
    match = nearest(data, NAMES) if "/" not in data else None
    hint = (
        f"did you mean '{match}'?"
        if match
        else f"give a folder, a .csv, an .npz, or one of {', '.join(NAMES)}"
    )
    raise ArchspecError(f"there is no data at '{data}'", hint)


def open_source(located: str, layout: Layout, notify: Notify) -> Splits:
    if located == SYNTHETIC:
        return open_synthetic(layout)
    if located in DATA_SETS:
        return open_named(located, layout, notify)
    path = Path(locate(located))
    if path.is_dir():
        return open_folder(path, layout, notify)
    if path.suffix.lower() == ".npz":
        return open_npz(path, layout)
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        return open_table(path, layout, notify)
    raise ArchspecError(f"{path} is not a folder, a .csv or an .npz", "unpack an archive first")
