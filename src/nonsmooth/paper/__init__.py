"""The reproduction: the published numbers, and how ours compare with them."""
