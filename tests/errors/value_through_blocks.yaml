input: [8, 8, 3]
params:
  width: 0  # here
learner: [inception: [$width, 1, 1, 1]]
