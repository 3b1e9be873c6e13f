"""The regularised max-norm classifier."""
