"""The learning loop of a running service: its queue, its watch for drift, and its retraining."""
