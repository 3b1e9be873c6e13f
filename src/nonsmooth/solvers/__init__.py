"""Arrays in, a `Solution` out. Solvers know no files, config or labels."""
