description: >-
  U-Net (Ronneberger et al., arXiv 1505.04597), which labels every pixel. Unlike the paper's, its
  convolutions are padded, so nothing is cropped and the output is as large as the input, whose
  sides must be multiples of 16.
params: {classes: 2, width: 64}
input: [128, 128, 3]

blocks:
  double_conv:
    params: {filters}
    steps: {conv: {filters: $filters, kernel_size: 3, padding: same, activation: relu}, repeat: 2}
  down:
    params: {filters}
    steps: [max_pool: 2, double_conv: $filters]

stem:
  - {name: level1, double_conv: $width}

learner:
  - {name: level2, down: 2 * $width}
  - {name: level3, down: 4 * $width}
  - {name: level4, down: 8 * $width}
  - {name: bottom, down: 16 * $width}
  - {name: join4, concat: [from: level4, conv_transpose: [8 * $width, 2, 2]]}
  - {name: up4, double_conv: 8 * $width}
  - {name: join3, concat: [from: level3, conv_transpose: [4 * $width, 2, 2]]}
  - {name: up3, double_conv: 4 * $width}
  - {name: join2, concat: [from: level2, conv_transpose: [2 * $width, 2, 2]]}
  - {name: up2, double_conv: 2 * $width}
  - {name: join1, concat: [from: level1, conv_transpose: [$width, 2, 2]]}
  - {name: up1, double_conv: $width}

classifier:
  - {name: logits, conv: {filters: $classes, kernel_size: 1, activation: softmax}}
