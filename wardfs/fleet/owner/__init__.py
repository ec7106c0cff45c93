"""What runs on the owner's device, which has the key, and checks what it is asked to sign."""
