"""Config, splits, fits, scores and statistics."""
