"""Conformance vectors for the formats, and a second decoder to check them with."""
