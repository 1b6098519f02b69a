home: ../simulated/bands
terminal: {simulated: true}   # take this line out to use your terminal

markets:
  - {symbol: EURUSD, timeframe: H1}

signal:
  kind: python
  function: bands.py:bands

risk:
  stop_atr: 2.5
  target_atr: null
  max_bars: 48
