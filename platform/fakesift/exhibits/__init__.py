"""Pictures of the evidence, for a reviewer to look at."""
