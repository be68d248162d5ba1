input: [8]
lerner: [dense: 2]  # here
