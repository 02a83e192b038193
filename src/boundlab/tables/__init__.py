"""The tables of a results folder: what names a cell, every column, and how they are stored."""
