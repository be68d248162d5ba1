description: lab_template with blocks that shrink by max pooling.
extends: lab_template

blocks:
  lab_block:
    params: {filters}
    steps: [conv_module: $filters, max_pool: 2]
