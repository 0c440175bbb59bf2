"""The companion systems' own experiments."""
