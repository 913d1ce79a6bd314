"""What was decoded or trained, as pages, tables, pictures and descriptions."""
