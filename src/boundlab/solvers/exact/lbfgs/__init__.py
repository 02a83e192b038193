"""L-BFGS for a smooth convex function plus a penalty."""
