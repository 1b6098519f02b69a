"""The seeds that follow an Expert Advisor: a random one, and the checks on its copies."""
