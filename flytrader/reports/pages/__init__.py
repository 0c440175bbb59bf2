"""What each kind of study says: one module builds its `Page`."""
