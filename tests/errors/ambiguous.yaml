input: [9, 9, 3]
learner:
  - concat:
      - max_pool: [3, 2]  # here
      - avg_pool: [3, 2]  # here
      - depthwise_conv: [3, 2]  # here
      - conv: [64, 3, 3]  # here
      - conv_module: [64, 3, 3]  # here
      - avg_pool: 7  # here
      - pad: [0, 1]  # here
      - crop: [0, 1]  # here
