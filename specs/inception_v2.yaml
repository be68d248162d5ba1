description: >-
  The factorised Inception v2 (Szegedy et al., arXiv 1512.00567, table 1). It is a reconstruction:
  the paper gives the outline, and the branch widths, reductions and auxiliary head are v3's.
extends: inception_v3

stem:
  - {name: conv1, conv_module: [32, 3, 2, valid]}
  - {name: conv2, conv_module: [32, 3, 1, valid]}
  - {name: conv3, conv_module: [64, 3]}
  - {name: pool1, max_pool: {pool_size: 3, strides: 2}}
  - {name: conv4, conv_module: [80, 3, 1, valid]}
  - {name: conv5, conv_module: [192, 3, 2, valid]}
  - {name: conv6, conv_module: [288, 3]}

set:
  stage_a.replace: {module_a: {kernel_size: 3}, repeat: 3}
  stage_b.replace: {module_b: [$width, false], each: {width: [128, 160, 160, 160, 192]}}
