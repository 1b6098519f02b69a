"""Judging the filter on another program's trades."""
