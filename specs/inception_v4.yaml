description: >-
  Inception v4 (Szegedy et al., arXiv 1602.07261), as its authors released it in TF-Slim. The
  auxiliary head is in that code and not in the paper, which gives no number of epochs.
import: blocks/inception.yaml
params: {classes: 1000, aux: false}
input: [299, 299, 3]

defaults:
  conv_module: {use_bias: false}
  batch_norm: {scale: false, momentum: 0.9997}

blocks:
  module_a:
    steps:
      - concat:
          - conv_module: [96, 1]
          - [conv_module: [64, 1], conv_module: [96, 3]]
          - [conv_module: [64, 1], conv_module: [96, 3], conv_module: [96, 3]]
          - pooled: 96
  module_b:
    steps:
      - concat:
          - conv_module: [384, 1]
          - [conv_module: [192, 1], factorised_conv: [256, 7, 224]]
          - [conv_module: [192, 1], factorised_conv: [224, 7, 192, true], factorised_conv: [256, 7, 224, true]]
          - pooled: 128
  reduction_b:
    steps:
      - concat:
          - [conv_module: [192, 1], conv_module: [192, 3, 2, valid]]
          - [conv_module: [256, 1], factorised_conv: [320, 7, 256], conv_module: [320, 3, 2, valid]]
          - max_pool: {pool_size: 3, strides: 2}
  module_c:
    steps:
      - concat:
          - conv_module: [256, 1]
          - [conv_module: [384, 1], split: 256]
          - [conv_module: [384, 1], factorised_conv: [512, 3, 448, true], split: 256]
          - pooled: 256

stem:
  - {name: entry, stem_v4: {}}

learner:
  - {name: stage_a, module_a: {}, repeat: 4}
  - {name: reduce_a, reduction_a: [192, 224, 256, 384]}
  - {name: stage_b, module_b: {}, repeat: 7}
  - {name: aux1, aux: {weight: 0.4, steps: {aux_head: $classes}}, when: $aux}
  - {name: reduce_b, reduction_b: {}}
  - {name: stage_c, module_c: {}, repeat: 3}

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
