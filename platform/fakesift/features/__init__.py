"""Extractors, which turn decoded media into numbers. Nothing here is trained."""
