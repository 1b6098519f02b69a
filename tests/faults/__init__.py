"""The fault simulation: the real service, a hostile world from a seed, and the guarantees."""
