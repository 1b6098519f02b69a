terminal: {simulated: true}
markets:
  - {symbol: EURUSD, timeframe: D1}
  - symbol: GBPUSD
    timeframe: D1
    features: {drop: [body], extra: [side]}
    model: {kind: sgd, learning_rate: 0.1}
    label: {kind: triple_barrier, stop_atr: 1, max_bars: 5}
  - symbol: USDCHF
    timeframe: D1
    risk: {target_atr: null, trail_atr: 1.5, break_even_atr: 1, close_on_opposite: true}
  - symbol: AUDUSD
    timeframe: D1
    signal: {kind: expert, magic: 1234}
    model: {pretrain_bars: 420}
signal: {fast: 2, slow: 5}
model: {pretrain_bars: 0}
gate: {threshold: 0}
costs: {commission_per_lot: 7, swap_points: 5}
