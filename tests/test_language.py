"""Each form of the language gives the same network as its spelled-out equivalent."""

import json

import pytest
import yaml
from structure import structure, units

import archspec

SAME = {
    "no arguments": ("[flatten, relu: {}, tanh: {}]", "[flatten, relu, tanh]"),
    "by position": (
        "conv: [4, 3, 2, same]",
        "conv: {filters: 4, kernel_size: 3, strides: 2, padding: same}",
    ),
    "a list for one parameter": ("reshape: [4, -1]", "reshape: {target_shape: [4, -1]}"),
    "an expression is the first argument": ("max_pool: $pair", "max_pool: {pool_size: [1, 2]}"),
    "null is unsaid": ("conv: [4, 3, null, same]", "conv: [4, 3, 1, same]"),
    "nested lists": ("[[relu, [tanh]], sigmoid]", "[relu, tanh, sigmoid]"),
    "a callee from a param": ("$op: 5", "dense: 5"),
    "repeat": ("{dense: $i + 1, repeat: 3}", "[dense: 1, dense: 2, dense: 3]"),
    "repeat 0": ("[{dense: 2, repeat: 0}, relu]", "relu"),
    "each by lists": (
        "{dense: $a * $b + $i, each: {a: [2, 3], b: [5, 7]}}",
        "[dense: 10, dense: 22]",
    ),
    "each by rows": ("{dense: $a, each: [{a: 2}, {a: 3}]}", "[dense: 2, dense: 3]"),
    "each from a param": ("{dense: $a, each: $rows}", "[dense: 2, dense: 3]"),
    "index": (
        "{repeat: 2, index: stage, steps: {dense: 10 * $stage + $i + 1, repeat: 2}}",
        "[dense: 1, dense: 2, dense: 11, dense: 12]",
    ),
    "when on each round": ("{dense: $i + 1, repeat: 4, when: $i % 2 == 0}", "[dense: 1, dense: 3]"),
    "else": ("{dense: 2, repeat: 2, when: $i == 0, else: [relu, tanh]}", "[dense: 2, relu, tanh]"),
    "truth words": (
        "[{relu: {}, when: YES}, {tanh: {}, when: 'Off'}, {gelu: {}, when: not ($op == 0 or no)}]",
        "[relu, gelu]",
    ),
    "repeat is evaluated once": (
        "{dense: 9, repeat: $in.channels}",
        "[dense: 9, dense: 9, dense: 9]",
    ),
    "from": (
        "[{name: a, dense: 3}, relu, add: [identity, from: a]]",
        "[dense: 3, add: [relu, identity]]",
    ),
    "from feeds only the first round": (
        "add: [dense: 2, [{dense: 2, from: input, repeat: 2}]]",
        "add: [dense: 2, [dense: 2, dense: 2]]",
    ),
    "from is not for else": (
        "[relu, {dense: 2, from: input, when: false, else: tanh}]",
        "[relu, tanh]",
    ),
    "a left-out step yields its input": (
        "[relu, {name: a, dense: 9, when: false}, add: [dense: 3, from: a]]",
        "[relu, add: [dense: 3, identity]]",
    ),
    "a name is the last round": (
        "[{name: a, dense: $i + 1, repeat: 2}, dense: 10 * $a.channels]",
        "[dense: 1, dense: 2, dense: 20]",
    ),
    "branches": (
        "concat: [{dense: $k + $i, branches: {k: [2, 4]}}, {dense: 7, branches: 2}]",
        "concat: [dense: 2, dense: 5, dense: 7, dense: 7]",
    ),
    "omit leaves one branch": (
        "add: [dense: 5, {identity: {}, when: false, else: omit}]",
        "dense: 5",
    ),
    "tensors": (
        "[max_pool: 2, dense: '$in.height + 10 * $input.width + $in.shape[-1]']",
        "[max_pool: 2, dense: 67]",
    ),
    "linear adds no layer": ("[activation: linear, identity, relu]", "relu"),
    "conv_module": (
        "conv_module: 4",
        "[conv: [4, 3, 1, same], batch_norm, activation: relu]",
    ),
    "vgg_stack": (
        "vgg_stack: [4, 1, true, 0.1]",
        "[conv: {filters: 4, kernel_size: 3, padding: same, activation: relu}, batch_norm,"
        " max_pool: {pool_size: 2, strides: 2}, dropout: 0.1]",
    ),
}
HEAD = "input: [8, 6, 3]\nparams: {pair: [1, 2], op: dense, rows: {a: [2, 3]}}\nlearner: "


@pytest.mark.parametrize("form", SAME)
def test_form(load, form):
    short, spelled_out = (structure(load(f"{HEAD}[{steps}]")) for steps in SAME[form])
    assert short == spelled_out


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("2 * $w + 1", 21),
        ("$w // 3 + $w % 3 + 2**3", 12),
        ("3 if $w > 5 and not $w in [1, 2] else 4", 3),
        ("sum([$w * 2**k for k in range(3) if k != 1])", 50),
        ("len($list[1:]) + $list[-1] + min($list) + max(1, abs(-2))", 2 + 6 + 2 + 2),
        ("round(2.5) + round(3.5)", 3 + 4),
        ("floor(0.29 * 100) + ceil(0.07 * 100) + int(0.57 * 100)", 29 + 7 + 57),
        ("0.1 * 3 * 10", 3),
        ("$text", 5),
        ("$later", 12),
        ("1 if $name == 'relu' else 2", 1),
        # As keras.applications.mobilenet_v2._make_divisible gives them.
        ("round_to(12, 8)", 16),
        ("round_to(1, 8)", 8),
        ("round_to(11, 8)", 16),
        ("round_to(35, 8)", 32),
    ],
)
def test_expression(load, expression, value):
    params = {"later": "$w + 2", "w": 10, "list": [2, 4, 6], "text": "10/2", "name": "relu"}
    network = load({"input": [1], "params": params, "learner": [{"dense": expression}]})
    assert units(network) == [value]


def test_sections_run_in_their_order_whatever_the_files(load):
    network = load("{input: [1], classifier: {dense: 3}, stem: {dense: 1}, learner: {dense: 2}}")
    assert units(network) == [1, 2, 3]


def test_an_argument_comes_from_the_call_then_defaults_then_the_block(load):
    network = load("""
        input: [5]
        params: {b: 100}
        defaults: {own: {a: 7}}
        blocks:
          own:
            params: {a: 1, b: $a + $in.channels}
            let: {c: 2 * $b}
            steps: [dense: $a, dense: $b, dense: $c]
        learner: [own, own: [2, 3]]
    """)
    assert units(network) == [7, 12, 24, 2, 3, 6]


def test_a_block_calls_itself(load):
    network = load("""
        input: [1]
        blocks:
          nest:
            params: {depth}
            steps: [dense: $depth, {nest: $depth - 1, when: $depth > 1}, dense: 10 * $depth]
        learner: [nest: 3]
    """)
    assert units(network) == [3, 2, 1, 10, 20, 30]


def test_redefining_conv_module_restyles_built_in_callers(load):
    network = load("""
        input: [9, 9, 3]
        blocks:
          conv_module:
            params: {filters, kernel_size: 3, strides: 1, padding: same}
            steps: [super: {activation: gelu}, dropout: 0.1]
        learner: [downsample: 4]
    """)
    ops = [node.activation or node.op for node in network.graph.nodes[1:]]
    assert ops == ["conv", "batch_norm", "gelu", "dropout", "max_pool", "concat"]
    assert network.graph.output_shapes == [(4, 4, 7)]


def test_a_block_named_like_another_built_in_hides_it_only_from_the_user(load):
    network = load("""
        input: [4, 4, 2]
        blocks: {dense_layer: {steps: tanh}}
        learner: [dense_layer, dense_block: [1, 3]]
    """)
    assert network.graph.nodes[1].op == "tanh"
    assert network.graph.output_shapes == [(4, 4, 5)]


def test_defaults_cannot_bend_a_built_in_block(load):
    spec = "input: [9, 9, 3]\nlearner: [inception: [1, 1, 1, 1], downsample: 2, vgg_stack: 2]\n"
    bent = "defaults: {max_pool: {padding: same, strides: 3}, conv_module: {strides: 2}}"
    assert structure(load(spec + bent)) == structure(load(spec))


def test_aux_heads_follow_the_main_output_in_order(load):
    graph = load("""
        input: [4]
        learner:
          - aux: {steps: {dense: 2}}
          - dense: 5
          - aux: {weight: 0.7, steps: {dense: 3}}
          - dense: 1
    """).graph
    assert graph.output_shapes == [(1,), (2,), (3,)]
    assert [output.loss_weight for output in graph.outputs] == [1, 0.3, 0.7]
    assert graph.cost.params == 5 * 2 + 5 * 5 + 6 * 3 + 6 * 1


def test_scalars_are_read_as_in_yaml_1_2(load):
    network = load("""
        input: [010]
        params: {word: no, rate: 1e-4}
        learner:
          - dense: &shared {units: 0x10, use_bias: $word}
          - dense: {<<: *shared, units: 2}
    """)
    assert network.compiled.params == {"word": "no", "rate": 0.0001}
    assert network.graph.cost.params == 10 * 16 + 16 * 2


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "  \n").encode(),
        lambda text: f"---\n{text}...\n".encode(),
        lambda text: text.replace("8", "'8'").encode(),
        lambda text: text.replace("\n  -", "\n-").rstrip().encode(),
        lambda text: json.dumps(yaml.safe_load(text), indent=4, ensure_ascii=False).encode(),
        lambda text: yaml.dump(yaml.safe_load(text), default_flow_style=True).encode(),
    ],
    ids=["mark", "CRLF", "trailing spaces", "markers", "quoted numbers", "indent", "JSON", "flow"],
)
def test_a_file_as_people_save_it(load, tmp_path, saved):
    text = "input: [8, 8, 3]\nlearner:\n  - conv: [8, 3]\n  - {name: größe, dense: 8}\n"
    (tmp_path / "réseau 网.yaml").write_bytes(saved(text))
    assert structure(archspec.load("réseau 网.yaml")) == structure(load(text))


@pytest.mark.parametrize("name", ["größe", "gro\u0308ße", "宽度", "चौड़ाई", "กว้าง", "عَرض"])
def test_names_in_any_script(load, name):
    steps = [{"dense": f"${name} * 2"}, {"dense": f"${name} + 1", "repeat": 1, "index": name}]
    network = load({"name": name, "input": [3], "params": {name: 4}, "learner": steps})
    assert (units(network), network.file_stem) == ([8, 1], name)


@pytest.mark.parametrize("text", ["$n$n", "2$n", "x$n"])
def test_a_name_does_not_run_into_its_neighbour(load, text):
    with pytest.raises(archspec.SpecError, match="is not an expression"):
        load({"input": [3], "params": {"n": 4}, "learner": {"dense": text}})
