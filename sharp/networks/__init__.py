"""Learned maps: radial-basis networks solved in closed form, and perceptrons."""
