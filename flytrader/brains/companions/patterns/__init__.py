"""A rule detector of classical chart patterns, after Scanr's."""
