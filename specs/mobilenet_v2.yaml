description: >-
  MobileNetV2 (Sandler et al., arXiv 1801.04381), as in keras.applications, with 'same' padding
  where Keras has padding layers that do the same. width is the paper's width multiplier.
params: {classes: 1000, width: 1}
input: [224, 224, 3]

defaults:
  conv_module: {use_bias: false, activation: relu6}
  batch_norm: {momentum: 0.999}

blocks:
  stage:
    params: {expansion, filters, depth, strides}
    steps:
      - repeat: $depth
        inverted_residual:
          filters: round_to(int($filters * $width), 8)
          strides: $strides if $i == 0 else 1
          expansion: $expansion

stem:
  - name: conv1
    conv_module: ["round_to(32 * $width, 8)", 3, 2]

learner:  # expansion, filters, depth, strides
  - {name: stage1, stage: [1, 16, 1, 1]}
  - {name: stage2, stage: [6, 24, 2, 2]}
  - {name: stage3, stage: [6, 32, 3, 2]}
  - {name: stage4, stage: [6, 64, 4, 2]}
  - {name: stage5, stage: [6, 96, 3, 1]}
  - {name: stage6, stage: [6, 160, 3, 2]}
  - {name: stage7, stage: [6, 320, 1, 1]}
  - name: top
    conv_module: ["round_to(1280 * max(1, $width), 8)", 1]

classifier:
  - {name: pool, global_avg_pool: {}}
  - {name: logits, dense: [$classes, softmax]}
