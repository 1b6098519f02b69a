"""Judging the filter on months that it had not seen."""
