"""A module for each command, or for a small family, named after it. `main.PANELS` lists them."""
