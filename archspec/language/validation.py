"""Holds a document against the JSON Schema, and words what jsonschema finds."""

from collections.abc import Iterator

from jsonschema import Draft7Validator, ValidationError

from archspec.diagnostics import Diagnostic, Refusal
from archspec.graph.kinds import quote
from archspec.language import habits
from archspec.language.document import Entry, Map, Seq, Yaml, entries_of, plain
from archspec.language.schema import KINDS, spec_schema


def validate_spec(root: Yaml) -> list[Diagnostic]:
    """The document's mistakes. Each offending node is marked as rejected."""
    errors = Draft7Validator(spec_schema()).iter_errors(plain(root))
    return [found for error in errors for found in _explain(error, root)]


def validate_steps(steps: Yaml) -> list[Diagnostic]:
    return validate_spec(Map(steps.span, {"learner": Entry(steps.span, steps)}))


def _explain(error: ValidationError, root: Yaml) -> Iterator[Diagnostic]:
    part = error.schema
    if not isinstance(part, dict) or "title" not in part:
        return
    node, key = root, root.span
    for name in error.absolute_path:
        if isinstance(node, Seq):
            node = node.items[int(name)]
        else:
            key, node = entries_of(node)[str(name)]
    title = part["title"]
    if error.validator == "additionalProperties":
        for word, entry in entries_of(node).items():
            if word not in part["properties"]:
                hint = habits.for_key(word, part["properties"])
                yield Diagnostic(f"{title} has no key '{word}'", entry.key, hint)
        node.rejected = True
    elif error.validator == "required":
        # Where a key is misspelt, that is the one mistake.
        if entries_of(node).keys() <= part["properties"].keys():
            yield Diagnostic(f"{title} needs steps", key)
        node.rejected = True
    elif title == "input":
        return  # the compiler has better hints for it
    elif kind := KINDS.get(id(part)):
        try:
            kind.read(title, error.instance, evaluate=str)
        except Refusal as refusal:
            if isinstance(error.instance, str):
                return  # it may be a name without its $, which only the scope can tell
            node.rejected = True
            yield refusal.at(node.span)
    else:
        node.rejected = True
        message = f"{title} must be {part['description']}, not {quote(error.instance)}"
        yield Diagnostic(message, node.span)
