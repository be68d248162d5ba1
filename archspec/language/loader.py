"""Reads a spec's files and merges `extends`, `import` and `set` into one spec."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from archspec.diagnostics import Diagnostic, Owner, Source, Span, SpecError, nearest, printable
from archspec.language.changes import apply_changes, merge_defaults, merge_recipe
from archspec.language.document import Map, Yaml, entries_of, is_null, items_of, plain, text_of
from archspec.language.library import shipped_specs
from archspec.language.reader import MAX_BYTES, read
from archspec.language.report import Report
from archspec.language.syntax import SECTIONS, Block, Spec, parse_block, parse_steps
from archspec.language.validation import validate_spec
from archspec.language.workspace import Workspace

MAX_CHAIN = 64
_IMPORTABLE_KEYS = ("blocks", "import", "name", "description")


class File(NamedTuple):
    path: Path
    owner: Owner

    @property
    def label(self) -> str:
        return str(self.path) if self.owner == "user" else f"<shipped>/{self.path.name}"


def find_spec(reference: str, folder: Path, span: Span, owner: Owner = "user") -> File:
    """The file that a path, or a shipped spec's name, stands for."""
    path = folder / reference
    if reference in shipped_specs() and not os.path.isfile(path):
        return File(shipped_specs()[reference], "shipped")
    if os.path.isfile(path):
        return File(path, owner)
    beside = [p.name for p in path.parent.glob("*.y*ml")] if os.path.isdir(path.parent) else []
    match = nearest(path.name, beside)
    match = str(Path(reference).with_name(match)) if match else nearest(path.stem, shipped_specs())
    hint = f"did you mean '{match}'?" if match else "'archspec list' shows the shipped specs"
    raise SpecError(Diagnostic(f"'{reference}' is neither a file nor a shipped spec", span, hint))


class Loader:
    def __init__(self, report: Report, workspace: Workspace) -> None:
        self.report, self.workspace = report, workspace
        self.documents: list[Map] = []  # every file read, for finding what nothing mentions
        self.additions: list[tuple[str, str, Span]] = []  # children's new params and blocks
        self.texts: dict[Path, str] = {}
        self._reading: dict[Path, File] = {}
        self._imported: dict[Path, dict[str, Block]] = {}

    def find(self, reference: str, folder: Path, span: Span, owner: Owner = "user") -> File:
        if self._is_unsaved(File(folder / reference, owner)):
            return File(folder / reference, owner)
        return find_spec(reference, folder, span, owner)

    def _is_unsaved(self, file: File) -> bool:
        """Also notes that the file was sought, since its appearing would change the spec."""
        self.workspace.files[file.label] = file.path
        return Path(os.path.realpath(file.path)) in self.workspace.texts

    def load(self, file: File, reference: Span) -> Spec:
        document = self._open(file, reference)
        spec = Spec(Span(document.span.source, 1, 1))
        parent = document.get("extends")
        if parent:
            found = self.find(text_of(parent) or "", file.path.parent, parent.span, file.owner)
            spec = replace(self.load(found, parent.span), span=spec.span)
            spec.alterations.append(parent.span)
            spec.ancestors = (spec.name, *spec.ancestors)
            self._note_additions(document, spec)
        spec.name = text_of(document.get("name")) or printable(normalize("NFC", file.path.stem))
        spec.description = text_of(document.get("description")) or spec.description
        spec.blocks = self._blocks(document, file, spec.blocks)
        self._merge_keys(document, spec)
        apply_changes(spec, entries_of(document.get("set")).items(), self.report)
        self._reading.popitem()
        return spec

    def _open(self, file: File, reference: Span) -> Map:
        """Read and validate a file. It counts as being read until the caller pops it."""
        identity = file.path.resolve()
        if identity in self._reading:
            chain = list(self._reading.values())[list(self._reading).index(identity) :]
            circle = " -> ".join(link.path.name for link in (*chain, file))
            raise SpecError(Diagnostic(f"these files lead in a circle: {circle}", reference))
        if len(self._reading) >= MAX_CHAIN:
            raise SpecError(
                Diagnostic(f"extends and import lead over {MAX_CHAIN} files deep", reference)
            )
        self._reading[identity] = file
        if self._is_unsaved(file):
            source = Source(file.label, self.workspace.texts[identity], file.owner)
        else:
            source = read_source(file, reference)
        self.texts[identity] = source.text
        document, problems = _parsed(source.name, source.text, source.owner)
        if is_null(document):
            raise SpecError(Diagnostic("the file is empty", document.span))
        self.report.extend(problems)
        if not isinstance(document, Map) or _is_malformed(document):
            self.report.raise_errors()
        assert isinstance(document, Map)
        self.documents.append(document)
        return document

    def _note_additions(self, document: Map, parent: Spec) -> None:
        for key, kind, inherited in (
            ("params", "param", parent.params),
            ("blocks", "block", parent.blocks),
        ):
            for name, entry in entries_of(document.get(key)).items():
                if name not in inherited:
                    self.additions.append((kind, name, entry.key))

    def _merge_keys(self, document: Map, spec: Spec) -> None:
        spec.params |= entries_of(document.get("params"))
        if shape := document.get("input"):
            spec.input = shape
            spec.alterations.append(shape.span)
        for section in SECTIONS:
            if section in document.entries:
                spec.sections[section] = parse_steps(document.entries[section].value)
                spec.alterations.append(document.entries[section].key)
        for callee, entry in entries_of(document.get("defaults")).items():
            merge_defaults(spec, callee, entry)
        if recipe := document.get("train"):
            spec.train = merge_recipe(spec.train, recipe)

    def _blocks(self, document: Map, file: File, inherited: dict[str, Block]) -> dict[str, Block]:
        """The blocks that a file offers: its own, its parent's, then those of its imports."""
        own = entries_of(document.get("blocks"))
        offers = {name: [block] for name, block in inherited.items()}
        for reference in items_of(document.get("import")):
            for name, block in self._import(reference, file).items():
                rivals = offers.setdefault(name, [])
                if any(_same(block, rival) for rival in rivals):
                    continue
                if rivals and name not in own:
                    self._report_clash(block, rivals[0], name in inherited, reference.span)
                if name not in inherited:
                    rivals.append(block)
        blocks = {name: rivals[0] for name, rivals in offers.items()}
        for name, entry in own.items():
            blocks[name] = replace(parse_block(name, entry), replaces=tuple(offers.get(name, ())))
        return blocks

    def _report_clash(self, block: Block, rival: Block, is_inherited: bool, span: Span) -> None:
        problem = (
            "would be hidden by the parent's" if is_inherited else "differs from another import's"
        )
        self.report.error(
            f"this import's block '{block.name}' {problem}",
            span,
            f"rename one, or define {block.name} in this file",
            f"defined at {rival.span} and at {block.span}",
        )

    def _import(self, reference: Yaml, importer: File) -> dict[str, Block]:
        file = File(importer.path.parent / (text_of(reference) or ""), importer.owner)
        if not self._is_unsaved(file) and not os.path.isfile(file.path):
            message = f"there is no file '{text_of(reference)}' to import"
            raise SpecError(
                Diagnostic(message, reference.span, "the path is relative to this file")
            )
        identity = file.path.resolve()
        if identity not in self._imported:
            document = self._open(file, reference.span)
            for key, entry in document.entries.items():
                if key not in _IMPORTABLE_KEYS:
                    hint = (
                        "it holds only blocks, import, name and description; to build on a spec, "
                        "use extends"
                    )
                    self.report.error(
                        f"an imported file cannot have '{key}'",
                        entry.key,
                        hint,
                        f"imported at {reference.span}",
                    )
                    break
            self._imported[identity] = self._blocks(document, file, {})
            self._reading.popitem()
        return self._imported[identity]


@lru_cache(8)
def _parsed(name: str, text: str, owner: Owner) -> tuple[Yaml, list[Diagnostic]]:
    """A sweep or an editor compiles the same files many times."""
    document = read(Source(name, text, owner))
    return document, list(validate_spec(document))


def read_source(file: File, reference: Span) -> Source:
    start = Span(Source(file.label, "", file.owner), 1, 1)
    try:
        if file.path.stat().st_size > MAX_BYTES:
            raise SpecError(Diagnostic("the file is larger than 1 MB", start))
        return Source(file.label, file.path.read_text(encoding="utf-8-sig"), file.owner)
    except UnicodeDecodeError as error:
        start = replace(start, line=error.object.count(b"\n", 0, error.start) + 1)
        raise SpecError(
            Diagnostic("the file is not UTF-8 text", start, "save it as UTF-8")
        ) from None
    except OSError as error:
        raise SpecError(
            Diagnostic(f"cannot read {file.label}: {error.strerror}", reference)
        ) from None


def _is_malformed(document: Map) -> bool:
    """Whether the outline is wrong, so that errors in the steps would only be its echoes."""
    outline = [entry.value for key, entry in document.entries.items() if key not in SECTIONS]
    outline += items_of(document.get("import"))
    for block in entries_of(document.get("blocks")).values():
        outline += [block.value, *(part.value for part in entries_of(block.value).values())]
    return document.rejected or any(node.rejected for node in outline)


def _same(first: Block, second: Block) -> bool:
    def meaning(block: Block) -> str:
        # As text, because the order of the parameters matters.
        return repr(
            [
                plain(part)
                for key in ("params", "let", "steps")
                if (part := block.definition.get(key))
            ]
        )

    return first is second or (
        meaning(first) == meaning(second)
        and len(first.replaces) == len(second.replaces)
        and all(map(_same, first.replaces, second.replaces))
    )
