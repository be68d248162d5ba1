input: [8]
import:
  - lib/wide.yaml
  - lib/narrow.yaml  # here
learner: [hidden]
