"""Carry out the engine's moves on real files and processes, and report back as facts."""
