input: [8]
blocks:
  again: {steps: [dense: 2, again]}
learner: [again]  # here
