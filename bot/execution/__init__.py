"""An order's life: send, track, protect, close."""
