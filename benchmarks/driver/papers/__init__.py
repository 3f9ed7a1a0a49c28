"""One module for each paper whose experiments Weft repeats."""
