"""The parts of a sweep: its grid, its cells, and the places where they run."""
