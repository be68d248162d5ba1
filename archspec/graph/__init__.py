"""The intermediate representation: ops, nodes with shapes and costs, and the block tree."""
