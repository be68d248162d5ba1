input: [8, 8, 3]
learner:
  - add: [identity, conv: [4, 1]]  # here
