"""FlyHash: a sparse hash of price charts, with a prototype readout."""
