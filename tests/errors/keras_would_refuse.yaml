input: [9, 9, 6]
learner:
  - concat:
      - conv: {filters: 4, kernel_size: 3, strides: 2, dilation_rate: 2}  # here
      - conv: [4, 3, 1, causal]  # here
      - conv: {filters: 4, kernel_size: 3, groups: 4}  # here
      - max_pool: 10  # here
      - group_norm: 4  # here
      - reshape: [5, -1]  # here
      - permute: [1, 1, 2]  # here
      - crop: 5  # here
      - normalize: {mean: [1, 2], std: 1}  # here
      - conv: [4, [3, 3, 3]]  # here
      - [flatten, conv: [4, 3]]  # here
