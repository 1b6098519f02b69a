"""Typed settings and their YAML file."""
