input: [8]
learner:
  - add:
      - dense: 8
      - relu  # here
