# Practise on any system: this runs the real bot on a simulated terminal. The prices are synthetic,
# with an edge planted in them, and say nothing about a real market.
# To start over, delete the folder `simulated`.

home: ../simulated

terminal: {simulated: true}

simulation:
  seed: 1
  edge: 1.0                   # strength of the planted edge; 0 for none

markets:
  - {symbol: EURUSD, timeframe: H1}

service:
  poll_seconds: 0.2           # the market moves on one bar at each poll
  checkpoint_seconds: 30
