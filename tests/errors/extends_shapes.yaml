extends: minigooglenet
input: [8, 8, 3]  # here
