"""Two small networks that differ only in their hidden units: classical and microstate."""
