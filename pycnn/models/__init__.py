"""Whole nets: as text, in files, pretrained, and adapted to new data."""
