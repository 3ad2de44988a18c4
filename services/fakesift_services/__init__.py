"""The ways to run fakesift: the command line and batches on Ray."""
