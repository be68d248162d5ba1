input: [8]
learner:
  - {dense: 2, repeat: 2, each: {a: [1]}}  # here
  - {dense: 2, else: relu}  # here
  - {dense: 2, repaet: 2}  # here
  - {dense: 2, relu: null}  # here
  - {dense: 2, index: k}  # here
  - {dense: 2, branches: 2}  # here
  - repeat: 2  # here
  - omit  # here
