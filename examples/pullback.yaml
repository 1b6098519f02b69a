home: ../simulated/pullback
terminal: {simulated: true}   # take this line out to use your terminal

markets:
  - {symbol: EURUSD, timeframe: H1}

signal:
  kind: python
  function: pullback.py:entries
  params: {trend: 100, dip: 10}
  warm_up: 1200               # an EMA needs about 12 periods to forget where it started

features:
  drop: [macd, atr_ratio]
  extra:
    - {function: pullback.py:momentum, params: {period: 50}, mirror: true}
    - {function: pullback.py:squeeze, mirror: false}
    - spread_regime
    - side
