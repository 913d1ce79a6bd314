"""Pretrained models that make pictures from text, and text from pictures."""
