# The model and gate of the article "Online Machine Learning for Trade Signal Filtering in MQL5
# (Part 1)". Unlike the article's, this bot also learns from the signals it refuses: from zero
# weights no signal reaches 0.55, so it would otherwise never get a label.

home: ..

markets:
  - {symbol: EURUSD, timeframe: H1}

features: {align_to_side: false}
model: {kind: sgd, learning_rate: 0.05, l2: 0.0005}
gate: {threshold: 0.55}
