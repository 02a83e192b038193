"""Penalties: value, conjugate, dual norm and modulus of strong convexity."""
