"""What a ward does by itself, on the authority of something that the principal signed earlier."""
