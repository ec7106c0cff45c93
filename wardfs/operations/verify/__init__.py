"""`verify`: checks every surface, all history and the whole ledger."""
