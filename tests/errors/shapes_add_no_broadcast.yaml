input: [8, 8, 3]
learner:
  - add: [identity, global_avg_pool: {keepdims: true}]  # here
