"""The network of `mend`: what it is shown, its layers, and its file."""
