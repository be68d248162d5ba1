extends: minigooglenet
input: [16, 32, 32, 3]  # here
