"""Markets: their arrays, readers, checks, simulations and download services."""
