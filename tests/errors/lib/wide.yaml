blocks:
  hidden: {steps: [dense: 64]}
  around:
    params: {units}
    steps: [add: [identity, dense: $units]]
