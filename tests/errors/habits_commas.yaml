input: [8, 8, 3]
params: {width: 8}
learner:
  - conv: {filters: 8, kernel_size: (3, 3)}  # here
  - conv: [max($width, 4), 3]  # here
