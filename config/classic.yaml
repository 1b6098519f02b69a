# The model and threshold of the article "Online Machine Learning for Trade Signal Filtering in
# MQL5 (Part 1)". One thing differs: this bot also learns from the signals that it refuses.
# Without that, a new model would never reach 0.55, so it would never trade or learn.

home: ..

markets:
  - {symbol: EURUSD, timeframe: H1}

features: {align_to_side: false}
model: {kind: sgd, learning_rate: 0.05, l2: 0.0005}
gate: {threshold: 0.55}
