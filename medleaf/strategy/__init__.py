"""From seed studies to concept blocks, and to a query in each database's syntax."""
