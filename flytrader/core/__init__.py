"""Errors, settings, rules, atomic writes, the compile decorator and the thread pool."""
