input: [8]
learner: [{name: hidden, dense: 2}]
train:
  validation: 0
  early_stopping: 3  # here
  freeze: hiden  # here
  augment: {flip: horizontal}  # here
