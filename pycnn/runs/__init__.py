"""A run is a whole experiment: its options, their defaults, and the folder that records it.

starting.py     `train` and `resume`, up to the first epoch. Start here.
run.py          the Run that they return, which trains to the end and saves checkpoints
recipe.py       the options, and the net and the trainer that they describe
defaults.py     the values of the options that the user left open
choosing.py     the net for a run whose user named none
data.py         loading a run's data, and settling its splits
advice.py       the notes that are printed before and after training
record.py       run.json and checkpoint.npz
reloading.py    loading the data of an earlier run again, with the splits that it had
outputs.py      where results are written, and the guard that keeps a user's files safe
folds.py        cross-validation
report.py       report.html
ranking.py      ties, and `compare_runs`, which ranks runs that have finished
comparison.py   `compare`, which trains several candidates and ranks them
"""
