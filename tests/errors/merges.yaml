input: [8]
learner:
  - concat: [dense: 2]  # here
  - concat: [identity, {dense: 2, repeat: 2}]  # here
  - concat:  # here
      - {dense: 2, when: false, else: omit}
      - {dense: 3, when: false, else: omit}
