"""Readers that turn outside formats into records."""
