"""A service full of media that fakesift makes itself."""
