"""A plain decoder, laid out like SPEC.md with one file for each section.

It uses the standard library only and shares no code with the product. It is written to be read beside the
specification, not to be fast.
"""
