"""The plain files in a ward's state folder: the vault, and the lists beside it."""
