description: >-
  BN-Inception (Ioffe and Szegedy, arXiv 1502.03167), as in TF-Slim, which calls it Inception v2.
  Unlike in the paper, the first convolution is separable, batch norm has no gamma, there is
  dropout, and 4c and 4d project their pools to 96 channels, which the paper's outputs need.
params: {classes: 1000}
input: [224, 224, 3]

defaults:
  conv_module: {use_bias: false}
  batch_norm: {scale: false, momentum: 0.9997}
  max_pool: {strides: 2, padding: same}

blocks:
  module:
    params: {f1, reduce3, f3, reduce33, f33, pool_proj, pool: avg_pool}
    steps:
      - concat:
          - conv_module: [$f1, 1]
          - [conv_module: [$reduce3, 1], conv_module: [$f3, 3]]
          - [conv_module: [$reduce33, 1], conv_module: [$f33, 3], conv_module: [$f33, 3]]
          - [$pool: {pool_size: 3, strides: 1, padding: same}, conv_module: [$pool_proj, 1]]
  reduction:
    params: {reduce3, f3, reduce33, f33}
    steps:
      - concat:
          - [conv_module: [$reduce3, 1], conv_module: [$f3, 3, 2]]
          - [conv_module: [$reduce33, 1], conv_module: [$f33, 3], conv_module: [$f33, 3, 2]]
          - max_pool: 3

stem:
  - name: conv1
    separable_conv: {filters: 64, kernel_size: 7, strides: 2, padding: same, depth_multiplier: 8, activation: relu}
  - {name: pool1, max_pool: 3}
  - {name: reduce2, conv_module: [64, 1]}
  - {name: conv2, conv_module: [192, 3]}
  - {name: pool2, max_pool: 3}

learner:
  - {name: mixed3a, module: [64, 64, 64, 64, 96, 32]}
  - {name: mixed3b, module: [64, 64, 96, 64, 96, 64]}
  - {name: mixed3c, reduction: [128, 160, 64, 96]}
  - {name: mixed4a, module: [224, 64, 96, 96, 128, 128]}
  - {name: mixed4b, module: [192, 96, 128, 96, 128, 128]}
  - {name: mixed4c, module: [160, 128, 160, 128, 160, 96]}
  - {name: mixed4d, module: [96, 128, 192, 160, 192, 96]}
  - {name: mixed4e, reduction: [128, 192, 192, 256]}
  - {name: mixed5a, module: [352, 192, 320, 160, 224, 128]}
  - {name: mixed5b, module: [352, 192, 320, 192, 224, 128, max_pool]}

classifier:
  - {name: pool, global_avg_pool: {}}
  - {name: drop, dropout: 0.2}
  - {name: logits, dense: [$classes, softmax]}

train:
  batch_size: 32
  optimizer: {name: sgd, momentum: 0.9}
  learning_rate: 0.045
  schedule: {name: exponential, factor: 0.96, every: 8 / 6}  # six times as fast as GoogLeNet's
  l2: 4e-5 / 2  # TF-Slim's weight decay counts half the sum of squares
