"""Samples of what each release stores, which every later one must open."""
