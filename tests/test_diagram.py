import io
import math
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pygraphviz
import pytest
from PIL import Image, ImageColor

import archspec
from archspec.language.library import shipped_specs
from archspec.views.diagram import FORMATS, draw
from archspec.views.diagram.dot import SMALL
from archspec.views.diagram.figure import make_figure
from archspec.views.diagram.packing import Size, page_scale
from archspec.views.diagram.palette import LOOKS
from archspec.views.diagram.sketch import boxes_in

HOSTILE = r"""<b>&amp; "q" 'x' \N \l {a|b} %% `c`"""


def svg(network, **options):
    return ElementTree.fromstring(draw(network.compiled, "svg", **options))


def texts(picture):
    return [" ".join(text.text.split()) for text in picture.iterfind(".//{*}text") if text.text]


def overview(network, depth=0):
    """Each box's caption by its id, and the edges."""
    panel = make_figure(network.compiled, depth, None).panels[0]
    return {box.id: box.caption for box in boxes_in(panel.contents)}, panel.edges


@pytest.mark.parametrize("name", shipped_specs())
def test_the_default_view_is_legible_on_a4(name):
    picture = svg(archspec.load(name))
    size = Size(*(float(picture.get(side).removesuffix("pt")) for side in ("width", "height")))
    assert SMALL * page_scale(size) >= 5  # points, the least that journals take
    assert {name, "classifier"} <= set(texts(picture))


def test_equal_blocks_are_one_box_and_each_block_is_opened_once():
    figure = make_figure(archspec.load("minigooglenet").compiled, 0, None)
    assert [panel.heading.title for panel in figure.panels[1:]] == [
        "conv_module", "inception", "downsample",
    ]  # fmt: skip
    (top,) = (box for box in boxes_in(figure.panels[0].contents) if box.caption.repeats)
    assert (top.caption.arguments, top.caption.repeats[1:]) == ("176, 160, 96, 96", "2")


@pytest.mark.parametrize("name", ["custom_vgg", "densenet121", "mobilenet_v2"])
def test_the_shares_in_each_panel_add_up(name):
    for panel in make_figure(archspec.load(name).compiled, 0, None).panels:
        figures = " ".join(box.caption.figures for box in boxes_in(panel.contents))
        assert sum(map(float, re.findall(r"P ([\d.]+)%", figures))) == pytest.approx(100, abs=2.5)


def test_a_run_is_not_folded_over_a_skip_connection(load):
    captions, _ = overview(
        load("""
            input: [4]
            learner: [{name: a, dense: 4}, dense: 4, dense: 4, add: [identity, from: a]]
        """)
    )
    repeats = [caption.repeats[1:] for caption in captions.values() if caption.title == "dense"]
    assert repeats == ["", "2"]


@pytest.mark.parametrize("name", ["unet", "googlenet", "resnet18", "densenet121"])
def test_at_full_depth_the_edges_are_the_graphs(name):
    network = archspec.load(name, {"aux": True} if name == "googlenet" else None)
    captions, edges = overview(network, math.inf)
    nodes = network.graph.nodes
    drawn = sorted((captions[e.source].details[0], captions[e.target].details[0]) for e in edges)
    wired = [(nodes[source].path, node.path) for node in nodes for source in node.inputs]
    assert drawn == sorted(wired + [(nodes[o.node].path,) * 2 for o in network.graph.outputs])


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_skips_and_heads_are_drawn_at_every_depth(depth):
    captions, edges = overview(archspec.load("unet"), depth)
    joins = [id for id, caption in captions.items() if caption.title == "concat"]
    skipped = [captions[e.source].details[0] for e in edges if e.target in joins][::2]
    assert [path.split("/")[1] for path in skipped] == ["level4", "level3", "level2", "level1"]

    captions, edges = overview(archspec.load("googlenet", {"aux": True}), depth)
    taps = [captions[e.source].details[0] for e in edges if e.is_aside]
    assert [path.split("/")[1] for path in taps] == ["mixed4a", "mixed4d"]


def test_a_head_inside_a_closed_block_is_drawn(load):
    network = load("""
        input: [4]
        blocks: {tapped: {steps: [dense: 4, aux: {steps: {dense: 2}}, relu]}}
        learner: [{tapped: {}, repeat: 2}]
    """)
    captions, _ = overview(network)
    assert [c.title for c in captions.values()].count("aux") == 2


def test_one_block_alone_and_across(cli):
    cli("diagram", "resnet50", "--block", "stage2", "--direction", "across", "-o", "block.svg")
    picture = ElementTree.parse("block.svg").getroot()
    assert "bottleneck" in texts(picture) and "learner" not in texts(picture)
    assert float(picture.get("width")[:-2]) > 2 * float(picture.get("height")[:-2])
    assert "'bottleneck'" in cli("diagram", "resnet50", "--block", "botleneck", status=1).stderr


def test_hovering_shows_the_details():
    content = draw(archspec.load("minigooglenet").compiled, "svg")
    links = ElementTree.fromstring(content).iterfind(".//{*}a")
    tips = [link.get("{http://www.w3.org/1999/xlink}title") for link in links]
    assert any(tip.startswith("classifier/logits\nunits: 10\n528 to 10\n5,290 par") for tip in tips)


def test_users_text_stays_text(load):
    network = load({"name": HOSTILE, "input": [4], "learner": [{"name": HOSTILE, "dense": 2}]})
    assert texts(svg(network)).count(HOSTILE) == 2
    links = svg(network).iterfind(".//{*}a")
    assert HOSTILE in [link.get("{http://www.w3.org/1999/xlink}title") for link in links]
    assert len(pygraphviz.AGraph(string=draw(network.compiled, "dot").decode())) == 5
    for label in re.findall(r'["(\[]"(.*)"[)\]]', draw(network.compiled, "mmd").decode()):
        assert not set('"<>`|\\') & set(label.replace("<br>", ""))


@pytest.mark.parametrize("ending", FORMATS)
def test_the_same_spec_gives_the_same_bytes_with_no_system_graphviz(ending):
    command = [sys.executable, "-m", "archspec", "diagram", "lab_maxpool", "-o", f"a.{ending}"]
    subprocess.run(command, check=True, env={"PATH": "", "PYTHONHASHSEED": "1", "HOME": "."})
    content = Path(f"a.{ending}").read_bytes()
    archspec.load("lab_maxpool").diagram().save(f"b.{ending}")
    assert content == Path(f"b.{ending}").read_bytes()
    start = {"svg": b"<?xml", "png": b"\x89PNG", "pdf": b"%PDF", "dot": b"//", "mmd": b"flowchart"}
    assert content.startswith(start[ending])


def test_a_png_is_not_blank():
    picture = Image.open(io.BytesIO(draw(archspec.load("lab_maxpool").compiled, "png")))
    colours = {colour for _, colour in picture.convert("RGB").getcolors(2**24)}
    assert ImageColor.getrgb(LOOKS["weights"].fill) in colours


def test_a_picture_too_large_for_png_is_refused(cli, write):
    spec = write("input: [4]\nlearner: {dense: $i + 1, repeat: 600}")
    message = cli("diagram", spec, "-o", "net.png", status=1).stderr
    assert "too large for PNG" in message and ".svg" in message
    assert not Path("net.png").exists()


def test_kinds_differ_in_greyscale():
    greys = {kind: ImageColor.getcolor(look.fill, "L") for kind, look in LOOKS.items()}
    for kind, look in LOOKS.items():
        alike = [other for other in LOOKS if other != kind and LOOKS[other].outline == look.outline]
        assert all(abs(greys[kind] - greys[other]) >= 20 for other in alike), kind
