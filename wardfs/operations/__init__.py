"""What the principal asks for. An operation that changes a surface submits it to the gate."""
