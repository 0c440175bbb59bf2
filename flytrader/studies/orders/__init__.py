"""The next orders of an account that exists at a broker."""
