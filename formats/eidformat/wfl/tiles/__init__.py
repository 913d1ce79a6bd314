"""One tile, a matrix of rows (time) × channels, to bytes and back. Start at `roles`."""
