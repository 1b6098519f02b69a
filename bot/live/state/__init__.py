"""What the service leaves in the journal about itself, and how `status` reads it."""
