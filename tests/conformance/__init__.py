"""Conformance vectors for version 1 of the formats, and a second decoder to check them with."""
