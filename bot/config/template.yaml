# tradesieve settings. Edit this file, then restart the bot.
# Only `markets` is required. The other values shown are the defaults, apart from `home`.

home: ..                      # the folder for weights/, logs/ and state/, relative to this file

terminal:
  path: null                  # terminal64.exe, in 'single quotes'; null finds it for you
  login: null                 # the only account to trade; null means the one seen at first start
  server: null                # the password goes in the environment variable MT5_PASSWORD
  allow_real_account: false   # false allows demo accounts only
  simulated: false            # true needs no terminal, and trades synthetic prices

# Spell each symbol exactly as Market Watch does. A market can have its own signal, features,
# model, label, gate, risk and costs: {symbol: XAUUSD, timeframe: H4, risk: {percent: 0.25}}
markets:
  - {symbol: EURUSD, timeframe: H1}

# Changing signal, features, label, model.kind, or a stop or exit under risk starts a new model.
# Change it back, and the old model returns.
signal:
  kind: ema_cross             # for your own rule, replace these three lines with
  fast: 12                    #   kind: python
  slow: 26                    #   function: my_strategy.py:entries
# To filter an Expert Advisor's trades, use its magic number: signal: {kind: expert, magic: 1234}

features:                     # what the model is told about each signal
  align_to_side: true         # mirror a sell's features, so one model serves buys and sells
  drop: []                    # any of rsi, ema_distance, atr_ratio, body, macd, volume_ratio
  extra: []                   # time_of_day, spread_regime, higher_trend, side, or your own:
                              # {function: my_strategy.py:momentum, mirror: true}

model:
  kind: bayes                 # or sgd
  pretrain_bars: 20000        # bars of history that a new model learns from
  reset_on_alarm: false       # true empties a model that keeps scoring losers above winners

# The model learns the chance of a win if the stop and target are fixed, and else the result in R.
# To choose for yourself, add a line such as label: {kind: r_multiple}

gate:                         # the chance of winning that a signal needs
  threshold: break_even       # or a number from 0 to 1; 0 turns the filter off
  margin: 0                   # added to break_even
  min_labels: 100             # send no order until the model has learned this many results

risk:
  percent: 0.5                # the loss at the stop, in % of balance (or equity, if lower)
  stop_atr: 1.5               # distances from the entry, in ATRs
  target_atr: 2.5             # null means no target
  trail_atr: null             # the stop follows the best price, this far behind
  break_even_atr: null        # once this far ahead, the stop moves to the entry
  max_bars: null              # close after this many bars
  close_on_opposite: false    # true closes a trade on a signal the other way
  max_positions: 1            # in each market
  max_spread_atr: 0.3         # skip a signal if the spread is wider
  max_signal_age_seconds: 60  # skip a signal that is older
  trading_hours: []           # server time, such as [Mon-Thu 08:00-20:00]; empty means always
  flat_hours: []              # hold nothing then, such as [Fri 21:00-24:00]
  news: null                  # open nothing around the events in a file: {file: calendar.csv}

costs:                        # null takes a cost from the bars or the broker; 0 makes it free
  spread_points: null
  commission_per_lot: null    # entry and exit together, in account currency
  swap_points: null           # for each night, on buys and sells alike
  slippage_points: 0

limits:                       # these count the whole account; null turns one off
  open_risk_percent: 2        # the most to lose if every stop is hit
  daily_loss_percent: 3       # once reached, nothing opens until the next day
  drawdown_percent: 20        # once reached, nothing opens until `tradesieve resume`
  reset_time: "00:00"         # when the day starts
  reset_zone: server          # or a time zone such as Europe/Prague
  close_positions: false      # true also closes the bot's positions at a loss limit

# For `backtest` to give the chance of passing a prop firm's challenge:
# challenge: {target_percent: 10, daily_loss_percent: 5, total_loss_percent: 10, days: null}

service:
  poll_seconds: 1.0           # how often to look at the terminal
  magic: 26012                # bots that share an account each need their own
  checkpoint_seconds: 300     # how often the weights files are saved
  hang_seconds: 120           # restart if one look at the terminal takes this long

alerts:                       # these URLs hold secrets, so keep this file to yourself
  urls: []                    # such as ['tgram://TOKEN/CHAT']; needs pip install apprise
  trades: true                # false sends only warnings
  heartbeat_url: null         # called while all is well, so a monitor can notice a dead bot
  heartbeat_seconds: 60
