"""What `import tradesieve` offers, and what the commands of the same names call."""
