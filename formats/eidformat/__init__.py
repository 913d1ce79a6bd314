"""The `.eid` container, the `.eidm` model file and their entropy coding. SPEC.md defines the bytes."""
