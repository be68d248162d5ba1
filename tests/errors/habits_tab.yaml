input: [8]
learner:
	- dense: 2  # here
