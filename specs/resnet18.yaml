description: >-
  ResNet-18 (He et al., arXiv 1512.03385), as in torchvision, padding included. Unlike there, it
  ends in a softmax.
extends: resnet50

defaults:
  conv_module: {use_bias: false}
  batch_norm: {epsilon: 1e-5, momentum: 0.9}

learner:
  - {name: stage1, repeat: 2, residual: 64}
  - {name: stage2, repeat: 2, residual: [128, 2 if $i == 0 else 1]}
  - {name: stage3, repeat: 2, residual: [256, 2 if $i == 0 else 1]}
  - {name: stage4, repeat: 2, residual: [512, 2 if $i == 0 else 1]}
