"""The service: connection, orders, recovery and a trader per market."""
