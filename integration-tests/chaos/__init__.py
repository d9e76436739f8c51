"""Seeded faults on real processes under load. docs/testing.md describes a run."""
