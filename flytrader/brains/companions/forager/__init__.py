"""Forager: a recurrent network on a connectome, taught by a local Forward-Forward rule."""
