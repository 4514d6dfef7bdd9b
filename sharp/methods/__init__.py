"""The two ways to learn a model."""
