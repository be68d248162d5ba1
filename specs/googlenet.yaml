description: >-
  GoogLeNet, or Inception v1 (Szegedy et al., arXiv 1409.4842), as in Caffe's model. Unlike there,
  the first convolution pads 2 + 3, not 3 + 3. The paper gives no number of epochs and no decay for
  its weight average.
params: {classes: 1000, aux: false}
input: [224, 224, 3]

defaults:
  conv: {padding: same, activation: relu}
  max_pool: {strides: 2, padding: same}

blocks:
  module:
    params: {f1, reduce3, f3, reduce5, f5, pool_proj}
    steps:
      - concat:
          - conv: [$f1, 1]
          - [conv: [$reduce3, 1], conv: [$f3, 3]]
          - [conv: [$reduce5, 1], conv: [$f5, 5]]
          - [max_pool: {pool_size: 3, strides: 1}, conv: [$pool_proj, 1]]
  aux_head:
    steps:
      - avg_pool: {pool_size: 5, strides: 3}
      - conv: [128, 1]
      - flatten
      - dense: [1024, relu]
      - dropout: 0.7
      - dense: [$classes, softmax]

stem:
  - {name: conv1, conv: [64, 7, 2]}
  - {name: pool1, max_pool: 3}
  - {name: norm1, lrn: {}}
  - {name: reduce2, conv: [64, 1]}
  - {name: conv2, conv: [192, 3]}
  - {name: norm2, lrn: {}}
  - {name: pool2, max_pool: 3}

learner:
  - {name: mixed3a, module: [64, 96, 128, 16, 32, 32]}
  - {name: mixed3b, module: [128, 128, 192, 32, 96, 64]}
  - {name: pool3, max_pool: 3}
  - {name: mixed4a, module: [192, 96, 208, 16, 48, 64]}
  - {name: aux1, aux: {weight: 0.3, steps: aux_head}, when: $aux}
  - {name: mixed4b, module: [160, 112, 224, 24, 64, 64]}
  - {name: mixed4c, module: [128, 128, 256, 24, 64, 64]}
  - {name: mixed4d, module: [112, 144, 288, 32, 64, 64]}
  - {name: aux2, aux: {weight: 0.3, steps: aux_head}, when: $aux}
  - {name: mixed4e, module: [256, 160, 320, 32, 128, 128]}
  - {name: pool4, max_pool: 3}
  - {name: mixed5a, module: [256, 160, 320, 32, 128, 128]}
  - {name: mixed5b, module: [384, 192, 384, 48, 128, 128]}

classifier:
  - {name: pool, global_avg_pool: {}}
  - {name: drop, dropout: 0.4}
  - {name: logits, dense: [$classes, softmax]}

train:
  batch_size: 32
  optimizer: {name: sgd, momentum: 0.9}
  learning_rate: 0.01
  schedule: {name: step, factor: 0.96, every: 8}
  l2: 2e-4 / 2  # Caffe's weight decay counts half the sum of squares
  average: 0.9999
