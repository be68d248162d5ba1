input: [8]
learner:
  - dense: {units: 2, units: 3}  # here
