"""Each market's model: started, taught, saved and brought back."""
