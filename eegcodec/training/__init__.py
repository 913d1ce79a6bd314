"""Training, in torch. Nothing here is imported to encode or decode."""
