"""Sparse codes: the few cells of many that an input drives hardest."""
