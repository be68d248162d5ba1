name: tiny
params: {classes: 3}
input: [8, 8, 3]
stem:
- {conv_module: 8, name: first}
classifier:
- global_avg_pool
- {dropout: 0.1}
- {dense: $classes, name: logits}
- softmax: {}
  name: end
train: {epochs: 3, batch_size: 8, learning_rate: 0.02, optimizer: adam, subset: 800}
