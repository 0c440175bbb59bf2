"""Skill or luck: the lead over the average picker, drawn pickers and other seeds."""
