extends: minigooglenet
params: {clases: 100}  # here
blocks:
  conv_modul: {steps: relu}  # here
