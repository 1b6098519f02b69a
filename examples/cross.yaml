home: ../simulated/cross
terminal: {simulated: true}   # take this line out to use your terminal

markets:
  - {symbol: EURUSD, timeframe: H1}

signal:
  kind: ema_cross
