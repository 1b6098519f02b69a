home: ../simulated/channel
terminal: {simulated: true}   # take this line out to use your terminal

markets:
  - {symbol: EURUSD, timeframe: H1}

signal:
  kind: python
  function: channel.py:channel

risk:
  stop_atr: 2
  target_atr: null
  trail_atr: 3
