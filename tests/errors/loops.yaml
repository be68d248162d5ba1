input: [8]
learner:
  - {dense: $a, each: {a: [1, 2], b: [1]}}  # here
  - {dense: $a, each: [{a: 1}, {b: 2}]}  # here
  - {dense: 2, repeat: -1}  # here
  - {dense: $i}  # here
