"""What runs on the owner's device, which has the key. It takes nothing from the hub on trust
that a signature would then cover."""
