"""Logs, the home folder and the processes of a running bot."""
