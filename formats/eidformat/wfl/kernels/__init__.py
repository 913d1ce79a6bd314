"""The hot loops, in Numba. Nothing outside this package imports Numba, and nothing here knows about files."""
