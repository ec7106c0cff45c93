"""What `connect`, `disconnect` and `setup` share: how they guard folders, and change settings."""
