"""Finding a region that appears twice in one picture: cheap proposals, then a check of every pixel."""
