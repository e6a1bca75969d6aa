"""What the routes and the command line do, free of HTTP."""
