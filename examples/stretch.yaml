home: ../simulated/stretch
terminal: {simulated: true}   # take this line out to use your terminal

markets:
  - {symbol: EURUSD, timeframe: H1}

signal:
  kind: python
  function: stretch.py:stretch

risk:
  target_atr: 1.5
