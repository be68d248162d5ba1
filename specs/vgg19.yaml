description: >-
  VGG-19 (Simonyan and Zisserman, arXiv 1409.1556), as in keras.applications, with the paper's
  dropout, which Keras leaves out.
extends: vgg16
set: {block3.depth: 4, block4.depth: 4, block5.depth: 4}
