extends: extends_circle.yaml  # here
