"""Clusters for rows that come without labels."""
