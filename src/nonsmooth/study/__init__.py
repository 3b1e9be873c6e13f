"""The test of the paper's hypothesis on many data sets."""
