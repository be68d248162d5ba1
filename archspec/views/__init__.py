"""Ways to look at a graph: tables, differences, diagrams and reference pages."""
