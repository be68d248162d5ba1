input: [8]  # here
