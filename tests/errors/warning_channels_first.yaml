input: [3, 32, 32]  # here
learner: [flatten]
