input: [8]
blocks:
  dense: {steps: relu}  # here
  own:
    params: {units}
    steps: [dense: $depth]  # here
  orphan: {steps: super}  # here
learner:
  - own  # here
  - {own: 2, each: {depth: [1]}}
