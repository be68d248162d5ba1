extends: minigoogelnet  # here
