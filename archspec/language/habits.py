"""Hints for what people type by habit: Python, Keras, PyTorch and near-YAML."""

import re
from collections.abc import Collection, Container

from archspec.diagnostics import suggest

# Keras's and PyTorch's names, in lower case and without underscores or a rank.
_FOREIGN_OPS = {
    "conv": "conv convolution",
    "conv_transpose": "convtranspose deconv transposedconv",
    "separable_conv": "separableconv",
    "depthwise_conv": "depthwiseconv",
    "dense": "dense linear fc fullyconnected",
    "batch_norm": "batchnormalization batchnorm bn",
    "layer_norm": "layernormalization layernorm",
    "group_norm": "groupnormalization groupnorm",
    "lrn": "localresponsenorm localresponsenormalization",
    "normalize": "normalization",
    "rescale": "rescaling",
    "max_pool": "maxpooling maxpool",
    "avg_pool": "averagepooling avgpool averagepool",
    "global_avg_pool": "globalaveragepooling globalavgpool adaptiveavgpool gap",
    "global_max_pool": "globalmaxpooling globalmaxpool adaptivemaxpool",
    "spatial_dropout": "spatialdropout",
    "drop_path": "stochasticdepth droppath",
    "pad": "zeropadding zeropad",
    "crop": "cropping",
    "upsample": "upsampling upsample",
    "concat": "concatenate cat",
    "steps": "sequential",
}
_FOREIGN_ARGUMENTS = {
    "out_channels": ("filters",),
    "channels": ("filters",),
    "out_features": ("units",),
    "stride": ("strides",),
    "kernel": ("kernel_size",),
    "kernel_size": ("pool_size",),
    "size": ("kernel_size", "pool_size"),
    "bias": ("use_bias",),
    "dilation": ("dilation_rate",),
    "p": ("rate",),
    "eps": ("epsilon",),
    "num_groups": ("groups",),
    "scale_factor": ("size",),
    "mode": ("interpolation",),
    "alpha": ("negative_slope",),
    "dim": ("axis",),
    "lr": ("learning_rate",),
    "validation_split": ("validation",),
}
_INFERRED = ("in_channels", "in_features", "num_features", "input_shape", "input_dim")
_MISSING_SPACE = re.compile(r"\b([A-Za-z_]\w*):([^\s,\]}]+)")
_LONGEST = 300  # characters searched, as some patterns are slower than linear

QUOTE_EXPRESSION = 'put the expression in quotes, as in "max($a, $b)" or "$widths[0]"'


def for_callee(word: str, callees: Collection[str]) -> str | None:
    bare = re.sub(r"^\w+\.|_|[123]d|\(.*", "", word[:_LONGEST].lower())
    for name, spellings in _FOREIGN_OPS.items():
        if bare in spellings.split():
            return f"here it is called '{name}'"
    return for_text(word) or suggest(word, callees)


def for_key(word: str, keys: Collection[str]) -> str | None:
    """For an argument or another key that is not among `keys`."""
    for name in _FOREIGN_ARGUMENTS.get(word, ()):
        if name in keys:
            return f"here it is called '{name}'"
    if word in _INFERRED:
        return "leave it out: the size of the input is inferred"
    if word == "data_format":
        return "leave it out: channels always come last"
    return for_text(word) or suggest(word, keys)


def for_text(text: str) -> str | None:
    """For text that stands where a number, a list or a name should."""
    text = text[:_LONGEST]
    if re.fullmatch(r"\(\s*[^(),]+(,[^(),]*)+\)|\d+(\s*[x×]\s*\d+)+", text):  # noqa: RUF001
        items = text.strip("(,)").split(",") if "(" in text else re.findall(r"\d+", text)
        return f"write it as a list: [{', '.join(item.strip() for item in items)}]"
    if found := _MISSING_SPACE.search(text):
        return f"put a space after the colon: '{found[1]}: {found[2]}'"
    if found := re.fullmatch(r"(\w+)\s*=\s*([^=]+)", text):
        return f"write '{found[1]}: {found[2]}', inside {{...}}"
    return None


def for_missing_dollar(text: str, names: Container[str]) -> str | None:
    for word in re.findall(r"(?<![\w$.])[^\W\d]\w*", text):
        if word in names:
            return f"write ${word} to use its value"
    return None


def for_split_item(line: str) -> str:
    """For an item of `[...]` or `{...}` that a comma cut in two, given the line from there on."""
    pair = re.match(r"\([^()]*\)", line)
    return (pair and for_text(pair[0])) or f"inside [...] and {{...}}, {QUOTE_EXPRESSION}"


def for_pasted(text: str) -> str | None:
    """For a file with a syntax error, which may have come from a web page or a chat."""
    if found := re.search(r"(^ *|[:-])\xa0", text, re.MULTILINE):
        number = text.count("\n", 0, found.start()) + 1
        return f"line {number} has a no-break space: type a plain one"
    return "delete the lines with ```" if re.search("^```", text, re.MULTILINE) else None


def for_syntax(lines: Collection[str]) -> str | None:
    """For a YAML syntax error that involves these lines."""
    for line in (line[:_LONGEST] for line in lines):
        if re.match(r"[ -]*\t", line):
            return "indent with spaces: YAML does not allow tabs"
        if re.search(r"(:|-) +\[.*\] *[^\s#,\]}]", line) and "$" in line:
            return "an expression that starts with [ needs quotes, or YAML takes it for a list"
        if re.search(r"[\[{].*\$[\w.]+\[", line):
            return f"inside [...] and {{...}}, {QUOTE_EXPRESSION}"
        if found := re.search(r"(\w+):[,\]}]", line):
            return f"inside [...] and {{...}}, write '{found[1]}: {{}}' for no arguments"
        if _MISSING_SPACE.search(line):
            return for_text(line)
    return None
