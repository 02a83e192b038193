"""Trained models of any kind behind one interface, and the facts that are true of each."""
