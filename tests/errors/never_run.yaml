input: [8]
learner:
  - dense: 2
  - {dens: 2, when: false}  # here
  - {dense: {unit: 2}, repeat: 0}  # here
