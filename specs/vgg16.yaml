description: >-
  VGG-16 (Simonyan and Zisserman, arXiv 1409.1556), as in keras.applications, with the paper's
  dropout, which Keras leaves out.
params: {classes: 1000}
input: [224, 224, 3]

learner:
  - {name: block1, vgg_stack: [64, 2]}
  - {name: block2, vgg_stack: [128, 2]}
  - {name: block3, vgg_stack: [256, 3]}
  - {name: block4, vgg_stack: [512, 3]}
  - {name: block5, vgg_stack: [512, 3]}

classifier:
  - flatten
  - {name: fc1, dense: [4096, relu]}
  - {name: drop1, dropout: 0.5}
  - {name: fc2, dense: [4096, relu]}
  - {name: drop2, dropout: 0.5}
  - {name: logits, dense: [$classes, softmax]}

train:
  epochs: 74
  batch_size: 256
  optimizer: {name: sgd, momentum: 0.9}
  learning_rate: 0.01
  schedule: {name: plateau, factor: 0.1, times: 3}
  l2: 5e-4 / 2  # Caffe's weight decay counts half the sum of squares
