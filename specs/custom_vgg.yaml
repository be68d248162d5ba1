description: >-
  A small VGG for CIFAR-10, after Simonyan and Zisserman (arXiv 1409.1556): two stacks of three
  convolutions and one hidden dense layer. Unlike in VGG, batch norm follows each ReLU.
params: {classes: 10, batch_norm: true}
input: [32, 32, 3]

defaults:
  vgg_stack: {depth: 3, batch_norm: $batch_norm, dropout: 0.25}

learner:
  - {name: stack1, vgg_stack: 32}
  - {name: stack2, vgg_stack: 64}

classifier:
  - flatten
  - {name: hidden, dense: [1024, relu]}
  - {name: norm, batch_norm: {}, when: $batch_norm}
  - {name: drop, dropout: 0.25}
  - {name: logits, dense: $classes}
  - softmax

train:
  epochs: 50
  batch_size: 128
  optimizer: {name: sgd, momentum: 0.9, nesterov: true}
  learning_rate: 0.01
  schedule: {name: inverse_time, decay: 2e-4}
  normalize: scale
  validation: 0
