"""One file for each way in which people keep a data set."""
