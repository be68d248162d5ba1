"""Print a saved model's accuracy on a test folder, in plain Keras and on raw pixels.

Usage: score.py MODEL FOLDER
"""

import sys
from pathlib import Path

import keras
from train import read

if __name__ == "__main__":
    pixels, labels = read(Path(sys.argv[2]))
    model = keras.saving.load_model(sys.argv[1], safe_mode=True)
    print((model.predict(pixels, batch_size=64, verbose=0).argmax(1) == labels).mean())
