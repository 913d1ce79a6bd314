"""Pretrained encoders, in whose spaces the latents carry meaning."""
