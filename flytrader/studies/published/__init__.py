"""The figures that Mikhail Peganov published, and the checks against them. See README.md here."""
