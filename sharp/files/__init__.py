"""Reading and writing: models, tables, and writes that are all or nothing."""
