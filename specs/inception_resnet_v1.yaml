description: >-
  Inception-ResNet v1 (Szegedy et al., arXiv 1602.07261), with the paper's 5, 10 and 5 blocks. Its
  authors released no code, so widths and scales are those of davidsandberg/facenet, without the
  sixth C block that it adds.
import: blocks/inception.yaml
params: {classes: 1000}
input: [299, 299, 3]

defaults:
  conv_module: {use_bias: false}
  batch_norm: {scale: false, momentum: 0.9997}

blocks:
  scaled_residual:
    params: {module, scale, activation: relu}
    steps:
      - add:
          - identity
          - [$module, conv: [$input.channels, 1], rescale: $scale]
      - activation: $activation
  module_a:
    params: {inner: 32, filters: 32}
    steps:
      - concat:
          - conv_module: [32, 1]
          - [conv_module: [32, 1], conv_module: [32, 3]]
          - [conv_module: [32, 1], conv_module: [$inner, 3], conv_module: [$filters, 3]]
  module_b:
    params: {inner: 128, filters: 128}
    steps:
      - concat:
          - conv_module: [$filters, 1]
          - [conv_module: [128, 1], factorised_conv: [$filters, 7, $inner]]
  reduction_b:
    params: {inner: 256, filters: 256}
    steps:
      - concat:
          - [conv_module: [256, 1], conv_module: [384, 3, 2, valid]]
          - [conv_module: [256, 1], conv_module: [$inner, 3, 2, valid]]
          - [conv_module: [256, 1], conv_module: [$inner, 3], conv_module: [$filters, 3, 2, valid]]
          - max_pool: {pool_size: 3, strides: 2}
  module_c:
    params: {inner: 192, filters: 192}
    steps:
      - concat:
          - conv_module: [192, 1]
          - [conv_module: [192, 1], factorised_conv: [$filters, 3, $inner]]

stem:
  - {name: conv1, conv_module: [32, 3, 2, valid]}
  - {name: conv2, conv_module: [32, 3, 1, valid]}
  - {name: conv3, conv_module: [64, 3]}
  - {name: pool1, max_pool: {pool_size: 3, strides: 2}}
  - {name: conv4, conv_module: [80, 1]}
  - {name: conv5, conv_module: [192, 3, 1, valid]}
  - {name: conv6, conv_module: [256, 3, 2, valid]}

learner:
  - {name: stage_a, scaled_residual: [module_a, 0.17], repeat: 5}
  - {name: reduce_a, reduction_a: [192, 192, 256, 384]}
  - {name: stage_b, scaled_residual: [module_b, 0.1], repeat: 10}
  - {name: reduce_b, reduction_b: {}}
  - {name: stage_c, scaled_residual: [module_c, 0.2], repeat: 5}

classifier:
  - {name: pool, global_avg_pool: {}}
  - {name: drop, dropout: 0.2}
  - {name: logits, dense: [$classes, softmax]}

train:
  batch_size: 32
  optimizer: {name: rmsprop, rho: 0.9, momentum: 0.9, epsilon: 1.0}
  learning_rate: 0.045
  schedule: {name: step, factor: 0.94, every: 2}
  l2: 4e-5 / 2  # TF-Slim's weight decay counts half the sum of squares
  clip_norm: 2.0
  average: 0.9999
