"""The training loop, what it records, and putting the trained net to the test."""
