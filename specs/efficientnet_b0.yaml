description: >-
  EfficientNet-B0 (Tan and Le, arXiv 1905.11946), as in keras.applications, without its
  preprocessing layers and its initializers, and with 'same' padding where Keras has padding layers
  that do the same.
params: {classes: 1000, drop_path: 0.2}
input: [224, 224, 3]

defaults:
  conv_module: {use_bias: false, activation: silu}
  inverted_residual: {activation: silu, squeeze: 0.25}

blocks:
  stage:
    description: drop_path grows over the 16 blocks, of which `first` come before this stage.
    params: {expansion, kernel_size, filters, depth, strides, first}
    steps:
      - repeat: $depth
        inverted_residual:
          filters: $filters
          strides: $strides if $i == 0 else 1
          expansion: $expansion
          kernel_size: $kernel_size
          drop_path: $drop_path * ($first + $i) / 16

stem:
  - {name: conv1, conv_module: [32, 3, 2]}

learner:  # expansion, kernel_size, filters, depth, strides, first
  - {name: stage1, stage: [1, 3, 16, 1, 1, 0]}
  - {name: stage2, stage: [6, 3, 24, 2, 2, 1]}
  - {name: stage3, stage: [6, 5, 40, 2, 2, 3]}
  - {name: stage4, stage: [6, 3, 80, 3, 2, 5]}
  - {name: stage5, stage: [6, 5, 112, 3, 1, 8]}
  - {name: stage6, stage: [6, 5, 192, 4, 2, 11]}
  - {name: stage7, stage: [6, 3, 320, 1, 1, 15]}
  - {name: top, conv_module: [1280, 1]}

classifier:
  - {name: pool, global_avg_pool: {}}
  - {name: drop, dropout: 0.2}
  - {name: logits, dense: [$classes, softmax]}
