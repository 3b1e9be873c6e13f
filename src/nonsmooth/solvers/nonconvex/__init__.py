"""The nonconvex fits: one hidden layer, or the Manhattan loss through a nonlinear activation."""
