input: [8]
learner:
  - dense: 4  # here
  - {dense: 2, from: input}
