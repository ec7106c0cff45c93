"""Open surfaces: what they read, what they stage, and when that goes to the gate."""
