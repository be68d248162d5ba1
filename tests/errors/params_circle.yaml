input: [8]
params:
  a: $b  # here
  b: $a + 1
learner: [dense: $a]
