CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE models (id TEXT PRIMARY KEY, last_bar INTEGER NOT NULL);

CREATE TABLE starts (
    model TEXT NOT NULL REFERENCES models,
    number INTEGER NOT NULL,
    labels INTEGER NOT NULL,
    market TEXT NOT NULL,
    learner TEXT NOT NULL,
    PRIMARY KEY (model, number)
);

CREATE TABLE signals (
    id TEXT PRIMARY KEY,
    model TEXT NOT NULL REFERENCES models,
    symbol TEXT NOT NULL,
    timeframe TEXT NOT NULL,
    bar_time INTEGER NOT NULL,
    side INTEGER NOT NULL,
    atr REAL NOT NULL,
    features TEXT NOT NULL,
    probability REAL NOT NULL,
    expected_r REAL,
    threshold REAL NOT NULL,
    reason TEXT NOT NULL,
    detail TEXT NOT NULL,
    plan TEXT NOT NULL,
    pending INTEGER NOT NULL,
    break_even REAL NOT NULL DEFAULT 0,
    cost_r REAL NOT NULL DEFAULT 0,
    overlap INTEGER NOT NULL DEFAULT 0,
    program_position INTEGER NOT NULL DEFAULT 0,
    UNIQUE (model, bar_time, program_position)
);
CREATE INDEX pending_signals ON signals (model, bar_time) WHERE pending;

CREATE TABLE orders (
    signal TEXT NOT NULL REFERENCES signals,
    attempt INTEGER NOT NULL,
    model TEXT NOT NULL REFERENCES models,
    account TEXT NOT NULL,
    symbol TEXT NOT NULL,
    timeframe TEXT NOT NULL,
    bar_time INTEGER NOT NULL,
    side INTEGER NOT NULL,
    magic INTEGER NOT NULL,
    time INTEGER NOT NULL,
    lots REAL NOT NULL,
    price REAL NOT NULL,
    stop REAL NOT NULL,
    target REAL NOT NULL,
    lot_value REAL NOT NULL,
    planned_loss REAL NOT NULL,
    state TEXT NOT NULL,
    retcode INTEGER,
    ticket INTEGER,
    position_id INTEGER,
    filled_lots REAL,
    filled_price REAL,
    exit_time INTEGER,
    exit_reason TEXT,
    profit REAL,
    commission REAL,
    r REAL,
    stop_now REAL,
    stop_reason TEXT,
    rule_stop REAL,
    rule_reason TEXT,
    close_reason TEXT,
    program_position INTEGER NOT NULL DEFAULT 0,
    rule_target REAL,
    rule_lots REAL,
    PRIMARY KEY (signal, attempt)
);
-- A cross has one order that did not fail, whichever model saw it.
CREATE UNIQUE INDEX one_order_per_cross ON orders (symbol, timeframe, bar_time)
    WHERE state != 'failed' AND program_position = 0;
-- So has a position of a program that is followed.
CREATE UNIQUE INDEX one_order_per_copy ON orders (account, program_position)
    WHERE state != 'failed' AND program_position != 0;
CREATE UNIQUE INDEX one_order_per_position ON orders (account, position_id);
CREATE INDEX orders_by_state ON orders (state, account);
CREATE INDEX orders_by_model ON orders (model, profit);
CREATE INDEX orders_by_exit ON orders (account, symbol, exit_time);

-- The position of an Expert Advisor that gave each signal, and what it made by itself.
CREATE TABLE program_positions (
    signal TEXT PRIMARY KEY REFERENCES signals,
    model TEXT NOT NULL,
    account TEXT NOT NULL,
    position_id INTEGER NOT NULL,
    time INTEGER NOT NULL,
    lots REAL NOT NULL,
    price REAL NOT NULL,
    loosened_stop INTEGER NOT NULL,
    exit_time INTEGER,
    profit REAL,
    r REAL,
    UNIQUE (model, account, position_id)
);
CREATE INDEX open_program_positions ON program_positions (model) WHERE exit_time IS NULL;

-- Each move of a position's stop, as it was seen at the broker.
CREATE TABLE stop_moves (
    signal TEXT NOT NULL REFERENCES signals,
    time INTEGER NOT NULL,
    stop REAL NOT NULL,
    reason TEXT NOT NULL
);
CREATE INDEX stop_moves_by_signal ON stop_moves (signal);

-- The files of a function that open trades follow, its own first.
CREATE TABLE sources (
    model TEXT NOT NULL,
    name TEXT NOT NULL,
    path TEXT NOT NULL,
    source BLOB NOT NULL
);

-- What such a function said on the bars that are kept, for the report.
CREATE TABLE strategy_values (
    model TEXT NOT NULL,
    time INTEGER NOT NULL,
    columns TEXT NOT NULL,
    PRIMARY KEY (model, time)
) WITHOUT ROWID;

CREATE TABLE labels (
    model TEXT NOT NULL,
    start INTEGER NOT NULL,
    number INTEGER NOT NULL,
    signal TEXT NOT NULL UNIQUE REFERENCES signals,
    label REAL NOT NULL,
    source TEXT NOT NULL,
    r REAL NOT NULL,
    exit_time INTEGER NOT NULL,
    PRIMARY KEY (model, start, number),
    FOREIGN KEY (model, start) REFERENCES starts
);

-- The newest closed bars of each market, for the report.
CREATE TABLE bars (
    market TEXT NOT NULL,
    time INTEGER NOT NULL,
    open REAL NOT NULL,
    high REAL NOT NULL,
    low REAL NOT NULL,
    close REAL NOT NULL,
    tick_volume INTEGER NOT NULL,
    spread INTEGER NOT NULL,
    real_volume INTEGER NOT NULL,
    PRIMARY KEY (market, time)
) WITHOUT ROWID;

-- Trade events that are committed but may not be in the trade log yet.
CREATE TABLE outbox (number INTEGER PRIMARY KEY AUTOINCREMENT, line TEXT NOT NULL);

-- What the user has asked for from a second shell, until the service has done it.
CREATE TABLE requests (number INTEGER PRIMARY KEY AUTOINCREMENT, action TEXT NOT NULL, model TEXT);
