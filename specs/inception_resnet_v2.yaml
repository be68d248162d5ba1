description: >-
  Inception-ResNet v2 (Szegedy et al., arXiv 1602.07261), as in keras.applications. Unlike the
  paper's drawing, it has a stem like v3's, 10, 20 and 10 blocks, a last 1x1 convolution and no
  dropout. v4_stem gives it the stem that the paper draws.
extends: inception_resnet_v1
params: {v4_stem: false}

defaults:
  batch_norm: {momentum: 0.99}
  module_a: {inner: 48, filters: 64}
  module_b: {inner: 160, filters: 192}
  reduction_b: {inner: 288, filters: 320}
  module_c: {inner: 224, filters: 256}

blocks:
  stem_v3:
    steps:
      - conv_module: [32, 3, 2, valid]
      - conv_module: [32, 3, 1, valid]
      - conv_module: [64, 3]
      - max_pool: {pool_size: 3, strides: 2}
      - conv_module: [80, 1]
      - conv_module: [192, 3, 1, valid]
      - max_pool: {pool_size: 3, strides: 2}
      - concat:
          - conv_module: [96, 1]
          - [conv_module: [48, 1], conv_module: [64, 5]]
          - [conv_module: [64, 1], conv_module: [96, 3], conv_module: [96, 3]]
          - pooled: 64

stem:
  - {name: entry, stem_v4: {}, when: $v4_stem, else: stem_v3}

learner:
  - {name: stage_a, scaled_residual: [module_a, 0.17], repeat: 10}
  - {name: reduce_a, reduction_a: [256, 256, 384, 384]}
  - {name: stage_b, scaled_residual: [module_b, 0.1], repeat: 20}
  - {name: reduce_b, reduction_b: {}}
  - {name: stage_c, scaled_residual: [module_c, 0.2], repeat: 9}
  - {name: last_c, scaled_residual: [module_c, 1, linear]}
  - {name: top, conv_module: [1536, 1]}

set: {drop.when: false}
