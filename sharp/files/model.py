read_model=write_model=None
