"""Every spec in specs/ is held against a count from outside archspec."""

import numpy as np
import pytest

import archspec
from archspec.graph.ir import Group
from archspec.language.library import shipped_specs

# Total and trainable parameters, from the sources named in each spec or from Keras models.
COUNTS = {
    "minigooglenet": (5_963_658, 5_959_050),
    "custom_vgg": (4_322_570, 4_319_946),
    "inception_naive": (904_110, 904_110),
    "inception_reduce": (905_154, 905_154),
    "lab_template": (1_354, 1_290),
    "lab_maxpool": (243_530, 242_826),
    "lab_featurepool": (576_906, 575_562),
    "googlenet": (6_998_552, 6_998_552),
    "bn_inception": (11_198_112, 11_178_336),
    "inception_v2": (25_973_512, 25_934_984),  # summed from its layer table; none is published
    "inception_v3": (23_851_784, 23_817_352),
    "inception_v4": (42_711_400, 42_648_232),
    "inception_resnet_v1": (22_769_848, 22_742_808),
    "inception_resnet_v2": (55_873_736, 55_813_192),
    "vgg16": (138_357_544, 138_357_544),
    "vgg19": (143_667_240, 143_667_240),
    "resnet50": (25_636_712, 25_583_592),
    "densenet121": (8_062_504, 7_978_856),
    "mobilenet_v2": (3_538_984, 3_504_872),
    "efficientnet_b0": (5_330_571 - 7, 5_288_548),  # Keras's preprocessing holds 7 values
    "resnet18": (11_689_512 + 9_600, 11_689_512),  # torchvision counts no moving statistics
    "unet": (31_031_810, 31_031_810),  # benchmarks/peers/networks.py
}
WITH_AUX = {
    "googlenet": (13_378_280, 13_378_280),
    "inception_v2": (29_301_104, 29_260_784),
    "inception_v3": (27_179_376, 27_143_152),
    "inception_v4": (46_071_760, 46_006_800),
}
GIGA_MACS = {
    "googlenet": 1.583,
    "bn_inception": 1.935,
    "inception_v2": 6.353,
    "inception_v4": 12.254,
    "inception_resnet_v1": 6.206,
    "resnet18": 1.814,
}
APPLICATIONS = {
    "vgg16": "VGG16",
    "vgg19": "VGG19",
    "resnet50": "ResNet50",
    "densenet121": "DenseNet121",
    "mobilenet_v2": "MobileNetV2",
    "efficientnet_b0": "EfficientNetB0",
    "inception_v3": "InceptionV3",
    "inception_resnet_v2": "InceptionResNetV2",
}


def counts(name, changes=None):
    cost = archspec.load(name, changes).graph.cost
    return cost.params, cost.trainable


@pytest.mark.parametrize("name", shipped_specs())
def test_spec(name):
    assert counts(name) == COUNTS[name]
    network = archspec.load(name, {"classes": 7})
    assert network.graph.output_shapes[0][-1] == 7
    assert network.name == name and network.compiled.description and not network.warnings
    stages = [item for section in network.graph.sections for item in section.children]
    assert all(item.name for item in stages if isinstance(item, Group) or item.cost.params)


@pytest.mark.parametrize("name", WITH_AUX)
def test_auxiliary_heads(name):
    assert counts(name, {"aux": True}) == WITH_AUX[name]


def test_custom_vgg_without_batch_norm():
    plain = 4_322_570 - 4 * (3 * 32 + 3 * 64 + 1024)
    assert counts("custom_vgg", {"batch_norm": False}) == (plain, plain)


def test_the_v4_stem_is_that_of_inception_v4():
    (stem, *_) = archspec.load("inception_resnet_v2", {"v4_stem": True}).graph.sections
    assert stem.cost.params == 28_896 + 55_584 + 189_760 + 332_352


@pytest.mark.parametrize("name", GIGA_MACS)
def test_macs(name):
    assert round(archspec.load(name).graph.cost.macs / 1e9, 3) == GIGA_MACS[name]


def test_the_textbook_mac_figures(load):
    def macs(*steps):
        learner = [{"conv": [filters, kernel, 1, "same"]} for filters, kernel in steps]
        return load({"input": [28, 28, 192], "learner": learner}).to_dict()["macs"]

    assert macs((32, 5)) == 120_422_400
    assert macs((16, 1), (32, 5)) == 12_443_648
    assert round(macs((192, 5)) / macs((192, 3)), 2) == 2.78
    assert 3 * macs((192, [1, 3]), (192, [3, 1])) == 2 * macs((192, 3))


def weighted_layers(model):
    """In an order that depends on the wiring alone: depth first, from the output."""
    found, depths = {}, {}

    def sources(operation):
        return [
            tensor._keras_history.operation for tensor in operation._inbound_nodes[0].input_tensors
        ]

    def depth(operation):
        if operation not in depths:
            deepest = max(map(depth, sources(operation)), default=0)
            depths[operation] = deepest + bool(getattr(operation, "weights", None))
        return depths[operation]

    def visit(operation):
        if operation not in found:
            is_ordered = type(operation).__name__ == "Concatenate"
            for source in (
                sources(operation) if is_ordered else sorted(sources(operation), key=depth)
            ):
                visit(source)
            found[operation] = None

    visit(model.outputs[0]._keras_history.operation)
    return [layer for layer in found if getattr(layer, "trainable_weights", None)]


def assert_same_function(ours, theirs, keras, scale=1, gain=1.5):
    """With random weights that keep signals alive, and before the softmax flattens differences."""
    random = np.random.default_rng(0)
    for mine, other in zip(weighted_layers(ours), weighted_layers(theirs), strict=True):
        weights = [
            random.uniform(0.8, 1.2, weight.shape)
            if weight.name in ("gamma", "moving_variance")
            else random.standard_normal(weight.shape, "float32") * spread(weight.shape, gain)
            for weight in other.weights
        ]
        mine.set_weights(weights)
        other.set_weights(weights)
    inputs = random.normal(size=(2, *ours.input_shape[1:])).astype("float32")
    results = []
    for model, factor in ((ours, 1), (theirs, scale)):
        last = weighted_layers(model)[-1]
        outputs = keras.Model(model.input, [last.input, model.output])(inputs * factor)
        results.append([keras.ops.convert_to_numpy(output) for output in outputs])
    for actual, expected in zip(*results, strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-4 * np.abs(expected).max())
    features = results[1][0]
    assert np.abs(features[0] - features[1]).max() > 1e-3 * np.abs(features).max()


def spread(shape, gain):
    if len(shape) == 1:
        return 0.05
    is_depthwise = len(shape) == 4 and shape[-1] == 1
    return (gain / np.prod(shape[: -2 if is_depthwise else -1])) ** 0.5


@pytest.mark.parametrize("name", ["minigooglenet", "lab_maxpool", "lab_featurepool"])
def test_outputs_equal_the_hand_written_models(name, keras):
    import networks

    assert_same_function(archspec.load(name).to_keras(), getattr(networks, name)(), keras)


def test_unet_equals_the_hand_written_model(keras):
    import networks

    assert networks.unet().count_params() == COUNTS["unet"][0]
    ours = archspec.load("unet", {"width": 4, "input": [32, 32, 3]}).to_keras()
    assert_same_function(ours, networks.unet(32, width=4), keras)


@pytest.mark.slow
@pytest.mark.parametrize("name", APPLICATIONS)
def test_outputs_equal_those_of_keras_applications(name, keras):
    ours = archspec.load(name).to_keras()
    theirs = getattr(keras.applications, APPLICATIONS[name])(weights=None)
    # EfficientNet divides by 255 itself, and its gates halve the signal in every block.
    options = {"scale": 255, "gain": 2.6} if name == "efficientnet_b0" else {}
    assert_same_function(ours, theirs, keras, **options)
