description: >-
  Inception v3 (Szegedy et al., arXiv 1512.00567), as its authors released it. Without aux it
  computes what keras.applications does, which has no dropout and another batch-norm momentum.
  The recipe's batch is that of one of the paper's 50 replicas.
import: blocks/inception.yaml
params: {classes: 1000, aux: false}
input: [299, 299, 3]

defaults:
  conv_module: {use_bias: false}
  batch_norm: {scale: false, momentum: 0.9997}

blocks:
  module_a:
    params: {pool_proj: 64, kernel_size: 5}
    steps:
      - concat:
          - conv_module: [64, 1]
          - [conv_module: [48, 1], conv_module: [64, $kernel_size]]
          - [conv_module: [64, 1], conv_module: [96, 3], conv_module: [96, 3]]
          - pooled: $pool_proj
  module_b:
    params: {width, tall_first: true}
    steps:
      - concat:
          - conv_module: [192, 1]
          - [conv_module: [$width, 1], factorised_conv: [192, 7, $width]]
          - - conv_module: [$width, 1]
            - factorised_conv: [$width, 7, $width, $tall_first]
            - factorised_conv: [192, 7, $width, $tall_first]
          - pooled: 192
  reduction_b:
    steps:
      - concat:
          - [conv_module: [192, 1], conv_module: [320, 3, 2, valid]]
          - [conv_module: [192, 1], factorised_conv: 192, conv_module: [192, 3, 2, valid]]
          - max_pool: {pool_size: 3, strides: 2}
  module_c:
    steps:
      - concat:
          - conv_module: [320, 1]
          - [conv_module: [384, 1], split: 384]
          - [conv_module: [448, 1], conv_module: [384, 3], split: 384]
          - pooled: 192

stem:
  - {name: conv1, conv_module: [32, 3, 2, valid]}
  - {name: conv2, conv_module: [32, 3, 1, valid]}
  - {name: conv3, conv_module: [64, 3]}
  - {name: pool1, max_pool: {pool_size: 3, strides: 2}}
  - {name: conv4, conv_module: [80, 1]}
  - {name: conv5, conv_module: [192, 3, 1, valid]}
  - {name: pool2, max_pool: {pool_size: 3, strides: 2}}

learner:
  - {name: stage_a, module_a: $proj, each: {proj: [32, 64, 64]}}
  - {name: reduce_a, reduction_a: [64, 96, 96, 384]}
  - {name: stage_b, module_b: $width, each: {width: [128, 160, 160, 192]}}
  - {name: aux1, aux: {weight: 0.4, steps: {aux_head: $classes}}, when: $aux}
  - {name: reduce_b, reduction_b: {}}
  - {name: stage_c, module_c: {}, repeat: 2}

classifier:
  - {name: pool, global_avg_pool: {}}
  - {name: drop, dropout: 0.2}
  - {name: logits, dense: [$classes, softmax]}

train:
  epochs: 100
  batch_size: 32
  optimizer: {name: rmsprop, rho: 0.9, momentum: 0.9, epsilon: 1.0}
  learning_rate: 0.045
  schedule: {name: step, factor: 0.94, every: 2}
  l2: 4e-5 / 2  # TF-Slim's weight decay counts half the sum of squares
  clip_norm: 2.0
  label_smoothing: 0.1
  average: 0.9999
