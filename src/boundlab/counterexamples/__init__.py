"""The search for a distribution on which a bound is false. docs/stress.md explains it."""
