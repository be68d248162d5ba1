input: [8]
learner:
  - add: [identity, from: later]  # here
  - {name: later, dense: 8}
