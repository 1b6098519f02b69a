home: ../simulated/big_bar
terminal: {simulated: true}   # take this line out to use your terminal

markets:
  - {symbol: EURUSD, timeframe: H1}

signal:
  kind: python
  function: big_bar.py:big_bar
