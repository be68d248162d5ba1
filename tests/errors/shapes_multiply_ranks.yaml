input: [8, 8, 3]
learner:
  - multiply: [identity, global_avg_pool]  # here
