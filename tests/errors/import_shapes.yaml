input: [8]
import: lib/wide.yaml
learner:
  - around: 3  # here
