"""Finding, aligning and measuring faces."""
