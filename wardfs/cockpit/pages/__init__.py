"""A module for each page or family of pages, with the actions that their buttons send."""
