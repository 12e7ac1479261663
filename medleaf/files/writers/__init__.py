"""One module a family of result formats."""
