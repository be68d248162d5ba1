input: [32, 32, 3]
params: {width: 16}
learner:
  - conv_modul: 32  # here
  - conv: {filter: 8, kernel_size: 3}  # here
  - conv: [$widht, 3]  # here
  - dropout: 1.5  # here
  - conv: {filters: 8, kernel_size: 3, padding: sme}  # here
  - dense  # here
train: {epochs: 0}  # here
