# The built-in blocks. They pass arguments by name, and spell out the strides and padding that
# their shapes depend on, so that a spec's `defaults` cannot bend them.
blocks:
  conv_module:
    description: Convolution, batch norm, activation.
    params: {filters, kernel_size: 3, strides: 1, padding: same, activation: relu, use_bias: true, groups: 1}
    steps:
      - conv: {filters: $filters, kernel_size: $kernel_size, strides: $strides, padding: $padding,
               use_bias: $use_bias, groups: $groups, activation: linear}
      - batch_norm
      - activation: {activation: $activation}

  inception:
    description: >-
      Concatenates 1x1, 3x3 and 5x5 `conv_module`s, and a 3x3 max pool followed by a plain 1x1
      ReLU convolution.
    params: {f1, f3, f5, pool_proj}
    steps:
      - concat:
          - conv_module: {filters: $f1, kernel_size: 1, strides: 1, padding: same}
          - conv_module: {filters: $f3, kernel_size: 3, strides: 1, padding: same}
          - conv_module: {filters: $f5, kernel_size: 5, strides: 1, padding: same}
          - - max_pool: {pool_size: 3, strides: 1, padding: same}
            - conv: {filters: $pool_proj, kernel_size: 1, strides: 1, padding: same, activation: relu}

  downsample:
    description: Concatenates a 3x3 `conv_module` and a 3x3 max pool, both with stride 2 and no padding.
    params: {filters}
    steps:
      - concat:
          - conv_module: {filters: $filters, kernel_size: 3, strides: 2, padding: valid}
          - max_pool: {pool_size: 3, strides: 2, padding: valid}

  vgg_stack:
    description: >-
      `depth` 3x3 ReLU convolutions, each followed by batch norm if asked; a 2x2 max pool; dropout
      if above 0.
    params: {filters, depth: 2, batch_norm: false, dropout: 0}
    steps:
      - repeat: $depth
        steps:
          - conv: {filters: $filters, kernel_size: 3, strides: 1, padding: same, activation: relu}
          - batch_norm:
            when: $batch_norm
      - max_pool: {pool_size: 2, strides: 2, padding: valid}
      - dropout: {rate: $dropout}
        when: $dropout != 0

  residual:
    description: >-
      ResNet's basic block: two 3x3 `conv_module`s beside a shortcut, which is a 1x1 projection if
      the shape changes. A strided block pads one position on every side, as PyTorch does.
    params: {filters, strides: 1, activation: relu}
    steps:
      - add:
          - - pad: {padding: 1}
              when: $strides != 1
            - conv_module: {filters: $filters, kernel_size: 3, strides: $strides, activation: $activation,
                            padding: "'same' if $strides == 1 else 'valid'"}
            - conv_module: {filters: $filters, kernel_size: 3, strides: 1, padding: same, activation: linear}
          - conv_module: {filters: $filters, kernel_size: 1, strides: $strides, padding: valid, activation: linear}
            when: $strides != 1 or $in.channels != $filters
            else: identity
      - activation: {activation: $activation}

  bottleneck:
    description: >-
      ResNet's bottleneck: 1x1, 3x3 and 1x1 `conv_module`s, the last `expansion` times as wide,
      beside a shortcut. The first takes the stride, as in the paper and in Keras.
    params: {filters, strides: 1, expansion: 4, groups: 1, activation: relu}
    let: {width: $filters * $expansion}
    steps:
      - add:
          - - conv_module: {filters: $filters, kernel_size: 1, strides: $strides, padding: valid, activation: $activation}
            - conv_module: {filters: $filters, kernel_size: 3, strides: 1, padding: same, groups: $groups,
                            activation: $activation}
            - conv_module: {filters: $width, kernel_size: 1, strides: 1, padding: valid, activation: linear}
          - conv_module: {filters: $width, kernel_size: 1, strides: $strides, padding: valid, activation: linear}
            when: $strides != 1 or $in.channels != $width
            else: identity
      - activation: {activation: $activation}

  squeeze_excite:
    description: Scales each channel by a gate computed from the means of all, through `filters` hidden units.
    params: {filters: "max(1, $in.channels // 16)", activation: relu, gate: sigmoid}
    steps:
      - multiply:
          - identity
          - - global_avg_pool: {keepdims: true}
            - conv: {filters: $filters, kernel_size: 1, strides: 1, padding: valid, activation: $activation}
            - conv: {filters: $input.channels, kernel_size: 1, strides: 1, padding: valid, activation: $gate}

  inverted_residual:
    description: >-
      MobileNet's and EfficientNet's block: widens by `expansion`, convolves depthwise, gates with
      `squeeze` times the input's channels if that is above 0, and projects. If the shape is kept,
      it has a shortcut, and `drop_path` applies.
    params: {filters, strides: 1, expansion: 6, kernel_size: 3, activation: relu6, squeeze: 0, drop_path: 0}
    let: {has_shortcut: $strides == 1 and $in.channels == $filters}
    steps:
      - add:
          - - conv_module: {filters: round($in.channels * $expansion), kernel_size: 1, strides: 1, padding: same,
                            activation: $activation, use_bias: false}
              when: $expansion != 1
            - depthwise_conv: {kernel_size: $kernel_size, strides: $strides, padding: same, depth_multiplier: 1,
                               use_bias: false, activation: linear}
            - batch_norm
            - activation: {activation: $activation}
            - squeeze_excite: {filters: "max(1, int($input.channels * $squeeze))", activation: $activation}
              when: $squeeze != 0
            - conv_module: {filters: $filters, kernel_size: 1, strides: 1, padding: same, activation: linear,
                            use_bias: false}
            - drop_path: {rate: $drop_path}
              when: $has_shortcut and $drop_path != 0
          - identity:
            when: $has_shortcut
            else: omit

  dense_layer:
    description: One layer of a DenseNet, which appends `growth` channels to its input.
    params: {growth: 32, bottleneck: 4}
    steps:
      - concat:
          - identity
          - - batch_norm
            - relu
            - conv: {filters: $bottleneck * $growth, kernel_size: 1, strides: 1, padding: valid, use_bias: false,
                     activation: linear}
            - batch_norm
            - relu
            - conv: {filters: $growth, kernel_size: 3, strides: 1, padding: same, use_bias: false, activation: linear}

  dense_block:
    description: "`depth` `dense_layer`s in a row."
    params: {depth, growth: 32, bottleneck: 4}
    steps:
      - dense_layer: {growth: $growth, bottleneck: $bottleneck}
        repeat: $depth

  factorised_conv:
    description: >-
      An n x n convolution as two `conv_module`s: 1 x n to `inner` channels, then n x 1. With
      `tall_first`, the other way round.
    params: {filters, kernel_size: 7, inner: $filters, tall_first: false}
    let:
      wide: [1, $kernel_size]
      tall: [$kernel_size, 1]
    steps:
      - conv_module: {filters: $inner, kernel_size: $tall if $tall_first else $wide, strides: 1, padding: same}
      - conv_module: {filters: $filters, kernel_size: $wide if $tall_first else $tall, strides: 1, padding: same}
