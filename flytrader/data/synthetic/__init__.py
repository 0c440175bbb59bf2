"""Markets that are made up: simulated ones, placebos and the school's worlds."""
