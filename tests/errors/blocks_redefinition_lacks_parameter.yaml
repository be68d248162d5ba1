input: [8, 8, 3]
blocks:
  conv_module:  # here
    params: {filters}
    steps: [conv: [$filters, 1]]
learner: [inception: [1, 1, 1, 1]]
