"""The command line. Each module holds the commands of one topic."""
