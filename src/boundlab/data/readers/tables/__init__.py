"""Tables. Each source gives a `Table` of cells, and `reading.py` makes a data set of any of them."""
