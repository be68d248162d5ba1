import: lib/nowhere.yaml  # here
