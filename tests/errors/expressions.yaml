input: [8]
params: {width: 64, sizes: [1, 2], flag: true}
learner:
  - dense: $width / 3  # here
  - dense: $sizes * 2  # here
  - dense: $flag + 1  # here
  - dense: 1 // ($width - 64)  # here
  - dense: $sizes[2]  # here
  - dense: __import__('os').getpid() + $width  # here
  - {dense: 2, when: $width}  # here
  - {dense: 2, when: $flag == 1}  # here
