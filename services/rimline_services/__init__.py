"""The HTTP service, the dispatcher, the private stack, the client and the command line."""
