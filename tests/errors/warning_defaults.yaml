input: [8, 8, 3]
defaults:
  conv: {use_bias: false}  # here
  dropout: {rate: 0.5}  # here
learner: [conv_module: 8]
