"""The published method: each row is drawn at random from a shape whose parameters it sets."""
