"""Whole experiments: the training loop, what it records, the files it leaves, and races."""
