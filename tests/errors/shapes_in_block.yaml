input: [32, 32, 3]
blocks:
  shrink:
    params: {filters}
    steps:
      - concat:
          - conv: [$filters, 3, 2, valid]
          - max_pool: {pool_size: 3, strides: 2, padding: same}
learner:
  - conv: [160, 1]
  - shrink: 80  # here
