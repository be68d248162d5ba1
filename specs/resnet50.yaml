description: >-
  ResNet-50 (He et al., arXiv 1512.03385), as in keras.applications. Unlike in torchvision, its
  convolutions have biases, and a block's first convolution takes the stride.
params: {classes: 1000}
input: [224, 224, 3]

defaults:
  batch_norm: {epsilon: 1.001e-5}

stem:
  - pad: 3
  - {name: conv1, conv_module: [64, 7, 2, valid]}
  - pad: 1
  - {name: pool1, max_pool: {pool_size: 3, strides: 2}}

learner:
  - {name: stage1, repeat: 3, bottleneck: 64}
  - {name: stage2, repeat: 4, bottleneck: [128, 2 if $i == 0 else 1]}
  - {name: stage3, repeat: 6, bottleneck: [256, 2 if $i == 0 else 1]}
  - {name: stage4, repeat: 3, bottleneck: [512, 2 if $i == 0 else 1]}

classifier:
  - {name: pool, global_avg_pool: {}}
  - {name: logits, dense: [$classes, softmax]}
