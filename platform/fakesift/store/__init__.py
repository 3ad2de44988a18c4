"""What the service keeps: rows through SQLAlchemy, and files through fsspec."""
