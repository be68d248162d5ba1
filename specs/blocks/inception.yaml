description: Blocks that Inception v2 to v4 and the Inception-ResNets share.

blocks:
  pooled:
    description: The pooling branch of a module.
    params: {filters}
    steps: [avg_pool: {pool_size: 3, strides: 1, padding: same}, conv_module: [$filters, 1]]

  split:
    description: 1x3 and 3x1 convolutions side by side.
    params: {filters}
    steps:
      - concat:
          - conv_module: [$filters, [1, 3]]
          - conv_module: [$filters, [3, 1]]

  reduction_a:
    description: From the 35x35 grid to the 17x17 grid.
    params: {k, l, m, n}
    steps:
      - concat:
          - conv_module: [$n, 3, 2, valid]
          - [conv_module: [$k, 1], conv_module: [$l, 3], conv_module: [$m, 3, 2, valid]]
          - max_pool: {pool_size: 3, strides: 2}

  stem_v4:
    description: The stem of Inception v4.
    steps:
      - conv_module: [32, 3, 2, valid]
      - conv_module: [32, 3, 1, valid]
      - conv_module: [64, 3]
      - concat: [max_pool: {pool_size: 3, strides: 2}, conv_module: [96, 3, 2, valid]]
      - concat:
          - [conv_module: [64, 1], conv_module: [96, 3, 1, valid]]
          - [conv_module: [64, 1], factorised_conv: 64, conv_module: [96, 3, 1, valid]]
      - concat: [conv_module: [192, 3, 2, valid], max_pool: {pool_size: 3, strides: 2}]

  aux_head:
    description: The auxiliary classifier on the 17x17 grid.
    params: {classes}
    steps:
      - avg_pool: {pool_size: 5, strides: 3}
      - conv_module: [128, 1]
      - conv_module: [768, 5, 1, valid]
      - flatten
      - dense: [$classes, softmax]
