"""What makes two networks the same, whatever their specs look like."""


def structure(network):
    graph = network.graph
    return [(node.op, node.args, node.inputs, node.shape) for node in graph.nodes], graph.outputs


def units(network):
    return [node.args["units"] for node in network.graph.nodes if node.op == "dense"]
