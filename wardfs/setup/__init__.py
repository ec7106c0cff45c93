"""What happens with no daemon: making a ward, starting it, reading it, and giving it back."""
