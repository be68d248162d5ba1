input: [None, 32, 32, 3]  # here
learner: [flatten]
