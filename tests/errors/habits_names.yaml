input: [8, 8, 3]
learner:
  - Conv2D: [8, 3]  # here
  - conv: {out_channels: 8, kernel_size: 3, stride: 2}  # here
  - conv: {filters: 8, kernel_size: 3, in_channels: 3}  # here
  - conv:
    filters: 8  # here
    kernel_size: 3
  - linear: 4  # here
