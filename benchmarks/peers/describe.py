"""Build a hand-written network, or one of keras.applications, and print its summary.

Usage: describe.py NETWORK [FILE.keras | FILE.svg]
"""

import sys

import keras
import networks


def main(name, output=""):
    if hasattr(networks, name):
        model = getattr(networks, name)()
    else:
        model = getattr(keras.applications, name)(weights=None)
    if output.endswith(".svg"):
        keras.utils.plot_model(model, output, show_shapes=True)
        return
    model.summary()
    if output:
        model.save(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
