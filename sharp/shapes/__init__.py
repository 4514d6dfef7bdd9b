"""The shape contract, the discovery of plugins, and geometry derived from a sampler."""
