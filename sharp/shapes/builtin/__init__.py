"""The shapes that ship with ShaRP: ordinary plugins, found through entry points."""
