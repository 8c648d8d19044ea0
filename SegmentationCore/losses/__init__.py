"""One short function per loss. Equation numbers are those of the abdomen paper. Torch only."""
