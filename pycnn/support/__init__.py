"""Plumbing that the whole package uses: errors, array types, files, tables and signals."""
