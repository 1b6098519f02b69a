home: ../simulated/morning_levels
terminal: {simulated: true}   # take this line out to use your terminal

markets:
  - {symbol: EURUSD, timeframe: H1}

signal:
  kind: python
  function: morning.py:at_its_levels

risk:
  target_atr: null
