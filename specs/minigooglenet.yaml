name: minigooglenet
description: >-
  A GoogLeNet cut down for 32x32 images, after Szegedy et al. (arXiv 1409.4842). Unlike theirs,
  it has batch norm, no 1x1 reductions and no auxiliary heads, and it shrinks by a strided
  convolution beside a pool.
params: {classes: 10}
input: [32, 32, 3]

stem:
  - {name: conv1, conv_module: [96, 3]}

learner:
  - {name: mixed1a, inception: [32, 32, 32, 32]}
  - {name: mixed1b, inception: [32, 48, 48, 32]}
  - {name: reduce1, downsample: 80}
  - {name: mixed2a, inception: [112, 48, 32, 48]}
  - {name: mixed2b, inception: [96, 64, 32, 32]}
  - {name: mixed2c, inception: [80, 80, 32, 32]}
  - {name: mixed2d, inception: [48, 96, 32, 32]}
  - {name: mixed2e, inception: [112, 48, 32, 48]}
  - {name: reduce2, downsample: 96}
  - {name: top, inception: [176, 160, 96, 96], repeat: 2}

classifier:
  - {name: pool, avg_pool: 7}
  - {name: drop, dropout: 0.5}
  - flatten
  - {name: logits, dense: $classes}
  - softmax

train:
  epochs: 50
  batch_size: 64
  optimizer: {name: sgd, momentum: 0.9}
  learning_rate: 5e-3
  schedule: {name: polynomial, power: 1, per: epoch}
  normalize: mean_image
  augment: {shift: 0.1, flip: horizontal}
  validation: 0
