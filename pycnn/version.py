"""The release's number, which run folders record."""

__version__ = "0.4.0"
