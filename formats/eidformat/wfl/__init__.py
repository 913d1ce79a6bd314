"""The bytes of the WFL slice: a descriptor, then tiles. Numba is imported with the first tile.

Each constant stands in the module that uses it, under one of two headings:

- `# Frozen`: SPEC.md states it and a decoder depends on it, so a change makes files unreadable. Every number
  written out in code that a decoder runs is frozen too, as is the order of its floating-point operations.
- `# Tunable`: an encoder's choice. A change alters the size or speed of new files, and every decoder reads them.

They are not gathered in one module because Numba's cache on disk notices only changes to a kernel's own file.
After changing what a kernel imports from another file, delete `kernels/__pycache__`.
"""
