"""All that touches Numba's private parts. Only `compile.py` imports from here."""
