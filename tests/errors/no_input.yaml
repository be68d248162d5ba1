learner: [flatten]  # here
