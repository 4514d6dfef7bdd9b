"""The projection as a dynamical system that can be steered and analysed while it runs."""
