"""The adapter for harnesses that speak the Agent Client Protocol, version 1."""
