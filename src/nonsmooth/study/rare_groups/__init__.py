"""Does the max-norm protect small groups of valid rows that it is not told about?"""
