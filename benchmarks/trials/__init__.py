"""The sections of accuracy.py."""
