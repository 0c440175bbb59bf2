"""The three companion systems, and the measured wiring that they can use."""
