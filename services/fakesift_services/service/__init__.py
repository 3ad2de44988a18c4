"""What `fakesift up` runs behind the API: workers on Ray Serve, and the loops that feed and follow them."""
