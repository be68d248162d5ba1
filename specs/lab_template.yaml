description: >-
  A teaching template in the stem, learner and classifier pattern that the zoo of
  GoogleCloudPlatform/keras-idiomatic-programmer uses. Its block is empty: extend it and define
  lab_block.
params:
  classes: 10
  groups: [[64], [128, 128]]  # the filters of each block, group by group
input: [32, 32, 3]

blocks:
  lab_block:
    params: {filters}
    steps: []

stem:
  - {name: conv1, conv_module: 32}

learner:
  - name: group
    each: {widths: $groups}
    steps: {lab_block: $filters, each: {filters: $widths}}

classifier:
  - {name: pool, global_avg_pool: {}}
  - {name: logits, dense: [$classes, softmax]}

train:
  epochs: 3
  batch_size: 32
  optimizer: adam
  learning_rate: 1e-3
  normalize: scale
  validation: 0.1
