"""Whether each surface is still what was committed: its strands, threads and tension."""
