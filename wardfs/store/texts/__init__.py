"""Every committed and proposed text, in the database and in memory."""
