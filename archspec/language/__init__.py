"""From YAML text to a checked graph. `compiler.compile_spec` is the pipeline."""
