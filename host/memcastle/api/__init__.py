"""REST, under `/api`: one module for each group of routes."""
