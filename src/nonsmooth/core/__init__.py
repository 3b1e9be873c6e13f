"""What every layer shares: the problem, its losses, the network and the solution."""
