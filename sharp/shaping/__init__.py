"""From clusters in a layout to clusters in their shapes."""
