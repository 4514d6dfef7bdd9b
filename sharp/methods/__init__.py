"""The two ways to learn a projection, and the fitted projection that both give."""
