"""Train a hand-written network on CIFAR-10 folders with Keras's defaults; print JSON.

Usage: train.py NETWORK DATA SEED
"""

import json
import sys
import time
from pathlib import Path

import keras
import networks
import numpy as np
import tensorflow as tf
from PIL import Image


def read(folder):
    classes = sorted(path.name for path in folder.iterdir())
    files = sorted(folder.glob("*/*.jpg"))
    pixels = np.stack([np.asarray(Image.open(file)) for file in files]).astype("float32")
    return pixels, np.array([classes.index(file.parent.name) for file in files])


def batches(x, y, size, *, shuffle=False, augment=None):
    dataset = tf.data.Dataset.from_tensor_slices((x, y))
    dataset = (dataset.shuffle(len(x)) if shuffle else dataset).batch(size)
    if augment:
        dataset = dataset.map(lambda images, labels: (augment(images, training=True), labels))
    options = tf.data.Options()
    options.autotune.enabled = False  # Autotuning idles for seconds at the end of an epoch.
    return dataset.prefetch(2).with_options(options)


def fit_minigooglenet(model, x, y):
    """One epoch of the recipe. Returns the images seen and the preprocessing."""
    mean = x.mean(axis=0)
    augment = keras.Sequential(
        [
            keras.layers.RandomTranslation(0.1, 0.1, "nearest", "nearest"),
            keras.layers.RandomFlip("horizontal"),
        ]
    )
    optimizer = keras.optimizers.SGD(5e-3, momentum=0.9)
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(batches(x - mean, y, 64, shuffle=True, augment=augment), verbose=0)
    return len(x), lambda pixels: pixels - mean


def fit_lab_net(model, x, y):
    """The lab recipe, keeping the best epoch. Returns the images seen and the preprocessing."""
    held_out, kept = np.split(np.random.permutation(len(x)), [len(x) // 10])
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    best = keras.callbacks.EarlyStopping("val_accuracy", patience=3, restore_best_weights=True)
    model.fit(
        batches(x[kept] / 255, y[kept], 32, shuffle=True),
        validation_data=batches(x[held_out] / 255, y[held_out], 32),
        epochs=3,
        callbacks=[best],
        verbose=0,
    )
    return 3 * len(kept), lambda pixels: pixels / 255


def main(name, data, seed):
    keras.utils.set_random_seed(int(seed))
    model = getattr(networks, name)()
    x, y = read(Path(data, "train"))
    start = time.perf_counter()
    images, prepare = (fit_minigooglenet if name == "minigooglenet" else fit_lab_net)(model, x, y)
    seconds = time.perf_counter() - start
    x, y = read(Path(data, "test"))
    _, accuracy = model.evaluate(batches(prepare(x), y, 64), verbose=0)
    print(json.dumps({"images_per_second": images / seconds, "test_accuracy": accuracy}))


if __name__ == "__main__":
    main(*sys.argv[1:])
