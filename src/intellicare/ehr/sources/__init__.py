"""One reader for each value of `data.source`."""
