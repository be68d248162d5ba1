input: [8]
learner:
  - {when: false, steps: {name: skipped, dense: 8}}
  - add: [dense: 8, from: skipped]  # here
