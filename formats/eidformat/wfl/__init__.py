"""The bytes of the WFL slice: a descriptor, then tiles. Numba is imported with the first tile."""
