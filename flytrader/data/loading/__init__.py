"""From users' files and DataFrames to a `Market`, and back."""
