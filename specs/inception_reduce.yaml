description: >-
  inception_naive with the module with dimension reduction (Szegedy et al., arXiv 1409.4842).
  Unlike the paper's module, it has no lone 1x1 branch.
extends: inception_naive

blocks:
  module:
    params: {filters}
    steps:
      - concat:
          - [max_pool: {pool_size: 3, strides: 1, padding: same}, conv: [$filters, 1]]
          - [conv: [$filters, 1], conv: [$filters, 3]]
          - [conv: [$filters, 1], conv: [$filters, 5]]
