"""The default method: the engine that a fit, a refit and live steering share."""
