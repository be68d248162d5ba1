"""How calls and numbers are written in tables and pictures."""

from archspec.graph.ir import Item, Node
from archspec.graph.kinds import show
from archspec.graph.ops import OPS


def callee(item: Item) -> str:
    return item.op if isinstance(item, Node) else item.callee


def given_arguments(item: Item) -> dict[str, object]:
    """Those that the spec gave, in the callee's order."""
    if not isinstance(item, Node) or not item.inputs:
        return dict(item.given)
    op = OPS[item.op]
    return {
        name: item.given[name]
        for name, arg in op.args.items()
        # A built-in block spells defaults out.
        if name in item.given and (item.given[name] != arg.default or name in op.positional[:1])
    }


def positional(item: Item) -> tuple[str, ...]:
    """The names of the arguments that its callee takes by position."""
    if not isinstance(item, Node):
        return item.parameters
    return OPS[item.op].positional if item.inputs else ()


def arguments(item: Item) -> list[str]:
    """By position while they keep the callee's order, then by name."""
    given = given_arguments(item)
    shown = []
    for name in positional(item):
        if name not in given or name == "strides" or isinstance(given[name], bool):
            break
        shown.append(value_text(name, given.pop(name)))
    return shown + [f"{name}: {value_text(name, value)}" for name, value in given.items()]


def value_text(name: str, value: object) -> str:
    if name in ("kernel_size", "pool_size") and isinstance(value, list):
        return "x".join(map(str, value))
    return f"{value:.3g}" if isinstance(value, float) else show(value)


def call(item: Item) -> str:
    """`conv_module 96, 3`."""
    return f"{callee(item)} {', '.join(arguments(item))}".rstrip()


def compact(number: float) -> str:
    """Three significant digits: 904, 5.96M, 12.3G."""
    for unit in ("", "K", "M", "G", "T"):
        if abs(number) < 999.5:
            return f"{number:.3g}{unit}"
        number /= 1000
    return f"{number:.3g}P"


def size(count: float) -> str:
    """Bytes, in binary units."""
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1024:
            return f"{count:.{unit != 'B':d}f} {unit}"
        count /= 1024
    return f"{count:,.1f} TiB"
