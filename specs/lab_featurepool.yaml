description: lab_template with blocks that shrink by a strided convolution ("feature pooling").
extends: lab_template

blocks:
  lab_block:
    params: {filters}
    steps: [conv_module: $filters, conv_module: {filters: $filters, strides: 2}]
