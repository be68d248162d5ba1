blocks:
  hidden: {steps: [dense: 4]}
