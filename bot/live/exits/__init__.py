"""Following open trades bar by bar, and moving the stops and closing the positions of real ones."""
