```yaml  # here
input: [8]
```
