name: net
input: [8]  # here
