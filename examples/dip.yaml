home: ../simulated/dip
terminal: {simulated: true}   # take this line out to use your terminal

markets:
  - {symbol: EURUSD, timeframe: H1}

signal:
  kind: python
  function: dip.py:dip

risk:
  stop_atr: 3
  target_atr: null
  max_bars: 24
