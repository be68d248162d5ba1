input: [8]
learner:
  - {relu:, name: first}  # here
