fit=None
