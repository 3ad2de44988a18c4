"""What is trained, and the bundle that stores it."""
