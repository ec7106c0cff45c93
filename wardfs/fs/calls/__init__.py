"""What each call that names a file or a folder does, a module for each group of calls."""
