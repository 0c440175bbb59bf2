"""Lessons and exams in synthetic worlds."""
