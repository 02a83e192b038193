"""Bounds on models that were trained elsewhere, from a table of their runs."""
