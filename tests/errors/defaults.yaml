input: [8]
defaults:
  dens: {units: 2}  # here
  dense: {unit: 2}  # here
learner: [dense: 2]
