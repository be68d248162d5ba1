input: [8]
learner: [dense: 2]
train:
  lr: 0.1  # here
  momentum: 0.9  # here
  optimizer: {name: adam, nesterov: true}  # here
  schedule: cosin  # here
  validation: 10  # here
