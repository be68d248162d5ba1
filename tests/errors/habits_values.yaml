input: [8, 8, 3]
params: {width: 8}
learner:
  - conv:
      filters: 8
      kernel_size: (3, 3)  # here
  - conv: {filters: 8, kernel_size: 3x3}  # here
  - conv: {filters: 8, kernel_size: 3, strides:1}  # here
  - dense: width  # here
  - dense: 2 * width  # here
