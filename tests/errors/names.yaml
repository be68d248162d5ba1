input: [8]
params: {width: 2}
learner:
  - {name: a, dense: 2}
  - {name: a, dense: 2}  # here
  - {name: width, dense: 2}  # here
  - {name: input, dense: 2}  # here
