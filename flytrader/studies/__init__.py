"""Work that takes one or more runs of the engine."""
