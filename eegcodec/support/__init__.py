"""Plumbing that knows nothing of EEG: files, notes, option names, extras, devices and pretrained models."""
