"""The three loops over a data set: `fit`, `evaluate` and `predict`. Start with fitting.py.

fitting.py      the training loop
preparing.py    what `fit` checks and sets up before its first epoch
callbacks.py    what watches that loop: the history, early stopping and the progress bar
history.py      the losses and metrics that training records
evaluation.py   scoring a net on held-out examples
prediction.py   running a net on new images
"""
