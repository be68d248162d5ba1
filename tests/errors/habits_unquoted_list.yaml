input: [8]
params:
  widths: [$w * 2 for w in range(3)] + [4]  # here
