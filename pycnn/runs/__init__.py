"""Runs: a recipe of settings and defaults, and the folder that records its training."""
