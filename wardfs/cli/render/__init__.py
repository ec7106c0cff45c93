"""How things look in a terminal: lines and tables, diffs, and the cards of proposals."""
