"""Getting the data sets of the UCR archive, and checking what arrives."""
