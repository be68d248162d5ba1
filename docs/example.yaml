input: [32, 32, 3]
stem: [conv_module: 32]
learner:
  - {inception: [32, 32, 32, 32], repeat: 2}
  - downsample: 80
classifier: [global_avg_pool, dense: [10, softmax]]
