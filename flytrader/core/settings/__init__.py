"""The settings that every run has. `brains.settings` adds the brains' own."""
