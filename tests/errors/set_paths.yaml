extends: minigooglenet
set:
  tpo.repeat: 3  # here
  top.f7: 3  # here
  epochs: 3  # here
  top: 3  # here
