"""The principal's web page. It is a client of the control socket, as the command line is."""
