input: [2, 2, 3]
learner:
  - downsample: 8  # here
