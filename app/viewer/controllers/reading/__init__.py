"""What goes on behind the reading of a list: outlining, prefetching, and its folders."""
