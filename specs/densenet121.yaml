description: DenseNet-121 (Huang et al., arXiv 1608.06993), as in keras.applications.
params: {classes: 1000, growth: 32, compression: 0.5}
input: [224, 224, 3]

defaults:
  conv_module: {use_bias: false}
  batch_norm: {epsilon: 1.001e-5}
  dense_block: {growth: $growth}

blocks:
  transition:
    steps:
      - batch_norm
      - relu
      - conv: {filters: floor($in.channels * $compression), kernel_size: 1, use_bias: false}
      - avg_pool: 2

stem:
  - pad: 3
  - {name: conv1, conv_module: [2 * $growth, 7, 2, valid]}
  - pad: 1
  - {name: pool1, max_pool: {pool_size: 3, strides: 2}}

learner:
  - {name: block1, dense_block: 6}
  - {name: reduce1, transition: {}}
  - {name: block2, dense_block: 12}
  - {name: reduce2, transition: {}}
  - {name: block3, dense_block: 24}
  - {name: reduce3, transition: {}}
  - {name: block4, dense_block: 16}
  - {name: norm, batch_norm: {}}
  - relu

classifier:
  - {name: pool, global_avg_pool: {}}
  - {name: logits, dense: [$classes, softmax]}
