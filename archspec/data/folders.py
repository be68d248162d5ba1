"""A folder of class folders, with or without train, val and test above them."""

from functools import partial
from pathlib import Path

from archspec.data.pictures import (
    composed,
    is_picture_file,
    load_pictures,
    pictures_under,
    visible_entries,
)
from archspec.data.samples import SPLIT_NAMES, Layout, Notify, Samples, Splits
from archspec.diagnostics import ArchspecError, counted


def open_folder(root: Path, layout: Layout, notify: Notify) -> Splits:
    folders = _subfolders(root)
    # A folder called train that holds pictures and no folders is a class, like car and plane.
    named = [folder for folder in folders if folder.name.lower() in SPLIT_NAMES]
    if not any(map(_subfolders, named)) and len(named) < max(2, len(folders)):
        return {"train": partial(_load, root, layout, notify)}
    splits: dict[str, Path] = {}
    for folder in folders:
        split = SPLIT_NAMES.get(folder.name.lower())
        if split is None and next(pictures_under(folder), None):
            raise ArchspecError(
                f"{folder} is not train, val or test, so {named[0].name} beside it could be a "
                "class or a split",
                "move it out or start its name with a dot; if both are classes, "
                "put them into a folder called train",
            )
        if split in splits:
            raise ArchspecError(
                f"both {splits[split]} and {folder} could be the {split} data", "keep one"
            )
        if split == "train" or (split and _subfolders(folder)):
            splits[split] = folder
        elif split:
            notify(f"{folder} has no class folders, so it is not used")
    return {split: partial(_load, folder, layout, notify) for split, folder in splits.items()}


def _subfolders(folder: Path) -> list[Path]:
    return [Path(entry.path) for entry in visible_entries(folder) if entry.is_dir()]


def _load(folder: Path, layout: Layout, notify: Notify) -> Samples:
    paths: list[str] = []
    names: list[str] = []
    class_folders = _subfolders(folder)
    if not class_folders:
        raise ArchspecError(
            f"{folder} has no class folders",
            "put each class's pictures into a folder with its name, "
            "or give a CSV of paths and labels",
        )
    for class_folder in class_folders:
        found = list(pictures_under(class_folder, {str(folder.resolve())}))
        paths += found
        names += [composed(class_folder.name)] * len(found)
        if not found:
            notify(f"{class_folder} has no pictures, so it is not a class")
    if loose := sum(map(is_picture_file, visible_entries(folder))):
        notify(f"skipping {counted(loose, 'file')} in {folder} outside any class folder")
    return load_pictures(str(folder), paths, names, layout, notify)
