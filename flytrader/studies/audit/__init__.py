"""Does a strategy look ahead, and did the brain choose?"""
