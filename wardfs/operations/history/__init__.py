"""Reading old versions, going back to them, and pruning them."""
