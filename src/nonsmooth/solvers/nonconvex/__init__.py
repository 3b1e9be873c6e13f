"""The nonconvex fits: hidden layers, or the Manhattan loss through a nonlinear activation.

They find a local minimum, by Newton's method on ever sharper smooth stand-ins for the loss.
From the top down:

- `multistart` is the solver. It runs several starts, and picks the winner.
- `neighbours` finds outliers, and points between the rows at which to compare the starts.
- `training` takes one start through its stages, and sets how much work a fit gets.
- `starts` draws the first weights, and replaces weak units.
- `newton` takes one damped step.
- `scaling` holds the problem and its weight decay in standardised coordinates.
- `smoothing` rounds the losses and the kinks.
"""
