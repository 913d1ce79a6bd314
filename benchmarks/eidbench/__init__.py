"""Baselines, metrics and reports behind `eidcodec bench`."""
