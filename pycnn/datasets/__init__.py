"""Data sets: by name, from the files that people bring, or from arrays."""

from pycnn.datasets.augmentation import augment
from pycnn.datasets.dataset import Dataset, Part
from pycnn.datasets.loading import load

__all__ = ["Dataset", "Part", "augment", "load"]
