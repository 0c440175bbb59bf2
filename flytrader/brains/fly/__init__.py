"""The mushroom body: fixed wiring, sparse codes, a plastic readout, and the brains built on it."""
