description: >-
  One naive Inception module (Szegedy et al., arXiv 1409.4842) before a dense classifier, for
  MNIST. Unlike the paper's module, it has no pooling branch.
params: {classes: 10, filters: 6}
input: [28, 28, 1]

defaults:
  conv: {padding: same, activation: relu}

blocks:
  module:
    params: {filters}
    steps:
      - concat:
          - {conv: [$filters, $size], branches: {size: [1, 3, 5]}}

learner:
  - {name: mixed, module: $filters}

classifier:
  - flatten
  - {name: hidden, dense: [64, relu]}
  - {name: logits, dense: [$classes, softmax]}

train:
  epochs: 50
  batch_size: 32
  optimizer: sgd
  learning_rate: 1e-4
  normalize: none
  subset: 2000
  validation: 0.1
