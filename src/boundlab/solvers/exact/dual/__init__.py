"""Dual coordinate ascent with shrinking, for losses that are made of linear pieces, under the Frobenius penalty."""
