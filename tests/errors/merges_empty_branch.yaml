input: [8]
learner:
  - concat: [identity, {dense: 2, when: false}]  # here
