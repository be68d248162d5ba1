input: [4, 4, 4, 2]
learner: [depthwise_conv: 3]  # here
