input: [8]
learner:
  - {name: first, dense: 8}
  - add: [identity, from: frist]  # here
  - concat: [{branches: 2, steps: {name: inner, dense: 4}}]
  - add: [identity, from: inner]  # here
