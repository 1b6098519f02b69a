"""Users' functions in the service: checked first, run in other processes, and free to fail."""
