"""From the arrays and labels that users pass to what the methods work on."""
