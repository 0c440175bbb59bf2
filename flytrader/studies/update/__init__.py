"""A saved run, continued on newer data."""
