input: [8]
params: {widths: [1, 2]}
learner:
  - dense: [$widths[0], relu]  # here
