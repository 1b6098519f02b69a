home: ../simulated/morning
terminal: {simulated: true}   # take this line out to use your terminal

markets:
  - {symbol: EURUSD, timeframe: H1}

signal:
  kind: python
  function: morning.py:on_a_close

risk:
  target_atr: null
