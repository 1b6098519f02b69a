"""Judging another program's trades, their copies, and the filter on those."""
