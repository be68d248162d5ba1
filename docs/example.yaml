input: [32, 32, 3]
blocks:
  skip:
    params: {size}
    steps: [add: [identity, conv: [$in.channels, $size, 1, same]], relu]
stem: [conv: [64, 3]]
learner: [{skip: 3, repeat: 4}, max_pool: 2]
classifier: [global_avg_pool, dense: [10, softmax]]
