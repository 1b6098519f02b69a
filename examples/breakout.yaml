home: ../simulated/breakout
terminal: {simulated: true}   # take this line out to use your terminal

markets:
  - {symbol: EURUSD, timeframe: H1}

signal:
  kind: python
  function: breakout.py:entries
  params: {period: 20}
  warm_up: 100                # the most earlier bars that a signal depends on

features:
  extra: [time_of_day, higher_trend]
