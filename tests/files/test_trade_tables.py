"""Tables with a row for each trade: statements, the exports of other sites, and spreadsheets."""

import pytest

from bot.errors import InputError
from bot.files.deals import reading
from bot.files.times import DateOrder
from bot.market.account import DealKind
from tests.files.histories import at, page, read, results, trades_of

STATEMENT = """\
colspan=14>Closed Transactions:
Ticket|Open Time|Type|Size|Item|Price|S / L|T / P|Close Time|Price|Commission|Taxes|Swap|Profit
10|2024.03.01 08:00:00|balance|colspan=10>Deposit|2 000.00
title="#77 to #13">11|2024.03.04 09:00:00|buy|0.10|eurusdm|1.08000|1.07000|0|2024.03.04 10:00:00|\
1.08100|-0.70|0.00|0.00|10.00
title="#77 twin[tp]">12|2024.03.04 09:00:00|buy|0.10|eurusdm|1.08000|0|1.08200|2024.03.04 11:00:00|\
1.08200|-0.70|-0.30|0.00|20.00
title="#77 from #11[sl]">13|2024.03.04 09:00:00|buy|0.20|eurusdm|1.08000|1.08050|0|\
2024.03.05 10:00:00|1.08050|-1.40|0.00|-0.50|10.00
14|2024.03.05 09:00:00|sell limit|0.10|eurusdm|1.09000|0|0|2024.03.05 12:00:00|1.08|\
colspan=4>cancelled
colspan=9>|99|colspan=3>cancelled
colspan=10>|-2.80|-0.30|-0.50|40.00
colspan=12>Closed P/L:|colspan=2>36.40
colspan=14>Open Trades:
Ticket|Open Time|Type|Size|Item|Price|S / L|T / P||Price|Commission|Taxes|Swap|Profit
15|2024.03.06 09:00:00|sell|0.50|eurusdm|1.08300|1.09000|0||1.08400|-3.50|0.00|0.00|-50.00
colspan=10>|-3.50|0.00|0.00|-50.00
colspan=14>Working Orders:
Ticket|Open Time|Type|Size|Item|Price|S / L|T / P|colspan=2>Market Price|colspan=4>
16|2024.03.06 09:30:00|buy stop|0.10|eurusdm|1.09000|0|0|colspan=2>1.08400|colspan=4>
colspan=2>Balance:|colspan=2>2 036.40|colspan=4>Equity:|1 982.90
colspan=4>Maximal Drawdown:|1 089.05 (8.90%)|colspan=3>Relative Drawdown:|9.10% (189.05)
colspan=2>Total Trades:|colspan=2>3
"""
OWN = """\
Open time,Close time,Symbol,Type,Lots,Open price,Close price,Commission,Profit
2024-03-04 09:00,2024-03-04 10:00,EURUSD,buy,1,1.08,1.081,-7,{}
2024-03-05 09:00,2024-03-05 10:00,EURUSD,sell,2,1.09,1.0902,-14,{}
2024-03-06 09:00,2024-03-06 10:00,EURUSD,buy,1,1.07,1.073,-7,{}
2024-03-07 09:00,2024-03-07 10:00,EURUSD,sell,1,1.08,1.0795,-7,{}
"""
GROSS, NET = OWN.format(100, -40, 300, 50), OWN.format(93, -54, 293, 43)
RESULTS = [(1, 93), (2, -54), (1, 293), (1, 43)]

# A purchase of 0.5 lots that makes 96.50, and then a sale of 0.2 lots that loses 22.
LAYOUTS = {
    "mt5 positions": """\
Positions
Time,Position,Symbol,Type,Volume,Price,S / L,T / P,Time,Price,Commission,Swap,Profit
2024.03.13 09:00:00,51,EURUSD,buy,0.5,1.08,,,2024.03.13 12:00:00,1.082,-3.50,0.00,100.00
2024.03.14 09:00:00,52,EURUSD,sell,0.2,1.09,,,2024.03.15 12:00:00,1.091,-1.40,-0.60,-20.00
Orders
Open Time,Order,Symbol,Type,Volume,Price,S / L,T / P,Time,State,Comment
2024.03.13 09:00:00,51,EURUSD,buy,0.5 / 0.5,market,,,2024.03.13 09:00:00,filled,
""",
    "mql5 signal of mt4": """\
Time;Type;Volume;Symbol;Price;S/L;T/P;Time;Price;Commission;Swap;Profit;Comment
2024.03.15 09:00:00;Buy Stop;0.10;EURUSD;1.1;;;2024.03.15 12:00:00;1.09;;;;cancelled
2024.03.14 09:00:00;Sell;0.20;EURUSD;1.09;1.091;;2024.03.15 12:00:00;1.091;-1.40;-0.60;-20.00;[sl]
2024.03.14 00:22:05;;;;;;;;;;;;
2024.03.13 09:00:00;Buy;0.50;EURUSD;1.08;;;2024.03.13 12:00:00;1.082;-3.50;;100.00;
2024.03.01 08:00:00;Balance;;;;;;;;;;1 000.00;Deposit
""",
    "fx blue": """\
sep=,
Type,Ticket,Symbol,Lots,Buy/sell,Open price,Close price,Open time,Close time,Open date,Close date,\
Profit,Swap,Commission,Net profit,T/P,S/L,Pips,Result,Magic number,Order comment,Account
Deposit,1,,0,,0,0,2024/03/01 08:00:00,2024/03/01 08:00:00,2024/03/01,2024/03/01,900,0,0,900,0,0,0,\
n/a,0,,a
Closed position,2,EURUSD,0.5,Buy,1.08,1.082,2024/03/13 09:00:00,2024/03/13 12:00:00,2024/03/13,\
2024/03/13,100,0,-3.5,96.5,0,0,20,Win,5,,a
Closed position,3,EURUSD,0.2,Sell,1.09,1.091,2024/03/14 09:00:00,2024/03/15 12:00:00,2024/03/14,\
2024/03/15,-20,-0.6,-1.4,-22,0,0,-10,Loss,5,,a
Pending order,4,EURUSD,1,Buy,1.05,0,2024/03/16 09:00:00,1970/01/01 00:00:00,2024/03/16,1970/01/01,\
0,0,0,0,0,0,0,n/a,5,,a
""",
    "ftmo": """\
Ticket;Open;Type;Volume;Symbol;Price;SL;TP;Close;Price;Swap;Commissions;Profit;Pips
8;"2024-03-14 09:00:00";sell;0,2;EURUSD;1,09000;0;0;"2024-03-15 12:00:00";1,09100;-0,6;-1,4;-20;-10
7;"2024-03-13 09:00:00";buy;0,5;EURUSD;1,08000;0;0;"2024-03-13 12:00:00";1,08200;0;-3,5;100;20
""",
    "ctrader": """\
Deals
Deal ID,Symbol,Opening Direction,Closing Direction,Opening time (UTC+2),Closing Time (UTC+2),\
Entry price,Closing price,Closing Quantity,Commissions,Net EUR,Balance EUR
DID93,EURUSD,Sell,Buy,14 Mar 2024 11:00:00.250,15 Mar 2024 14:00:00.100,1.09,1.091,0.2 Lots,-1.40,\
-22.00,1 074.50
DID92,EURUSD,Buy,Sell,13 Mar 2024 11:00:00.500,13 Mar 2024 14:00:00.100,1.08,1.082,0.3 Lots,-2.10,\
57.90,1 096.50
DID91,EURUSD,Buy,Sell,13 Mar 2024 11:00:00.500,13 Mar 2024 13:00:00.100,1.08,1.082,0.2 Lots,-1.40,\
38.60,1 038.60
,,,,,,,,,-4.90,74.50,

Summary
Deposit,Withdrawal,Total net,Equity,Realised P&L
1 000.00,0.00,1 000.00,1 074.50,74.50
""",
    "own, in units and dollars": """\
My trades
Pair,Side,Qty,Entry date,Entry time,Exit date,Exit time,Entry,Exit,Fees,Gross P&L ($)
EUR/USD,Long,"50,000",2024-03-13,9:00,2024-03-13,12:00,1.08,1.082,$3.50,$100.00
Pair,Side,Qty,Entry date,Entry time,Exit date,Exit time,Entry,Exit,Fees,Gross P&L ($)
EUR/USD,Short,"20,000",2024-03-14,9:00,2024-03-15,12:00,1.09,1.091,$2.00,($20.00)
Total,,,,,,,,,$5.50,$80.00
""",
    "own, a quantity in lots": """\
symbol,direction,quantity,opened_at,closed_at,entry_price,exit_price,pnl
EURUSD,long,0.5,2024-03-13T09:00:00Z,2024-03-13T12:00:00Z,1.08,1.082,96.5
EURUSD,short,0.2,2024-03-14T09:00:00Z,2024-03-15T12:00:00Z,1.09,1.091,-22
""",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_two_trades(tmp_path, layout):
    history = read(tmp_path, LAYOUTS[layout])
    first, second = trades_of(history)

    assert results(history) == [(0.5, 96.5), (0.2, -22)]
    assert (first.entry.time, first.exit.time) == (at("2024-03-13 09:00"), at("2024-03-13 12:00"))
    assert (first.entry.price, first.exit.price, first.entry.symbol) == (1.08, 1.082, "EURUSD")
    assert (first.entry.side, second.entry.side) == (1, -1)
    assert not [note for note in history.notes if "missing" in note]


def test_a_statement_joins_partial_closes_and_keeps_twins_apart(tmp_path):
    history = read(tmp_path, page(STATEMENT), "statement.htm")
    parted, twin, _ = trades_of(history)

    assert results(history) == [(0.3, 17.4), (0.1, 19), (0.5, None)]
    assert [(deal.lots, deal.reason) for deal in parted.fills] == [
        (0.3, ""),
        (0.1, ""),
        (0.2, "stop"),
    ]
    assert (twin.exit.reason, twin.exit.commission, twin.exit.price_gain) == ("target", 1, 20)
    assert (parted.entry.magic, parted.entry.symbol) == (77, "EURUSDm")
    assert (history.deals[0].kind, history.deals[0].net) == (DealKind.TRANSFER, 2000)
    assert history.notes == []


def test_a_statements_levels_are_the_last_ones_and_its_drawdown_is_of_the_balance(tmp_path):
    history = read(tmp_path, page(STATEMENT), "statement.htm")

    assert {(t.entry.stop, t.entry.target) for t in trades_of(history)} == {(None, None)}
    assert [(t.exit.stop, t.exit.target) for t in trades_of(history)[:2]] == [
        (1.0805, 0),
        (0, 1.082),
    ]
    assert history.drawdowns == (
        ("Maximal Drawdown", 8.9, 1089.05, False),
        ("Relative Drawdown", 9.1, 189.05, False),
    )


def test_a_page_on_one_line_is_read_the_same(tmp_path):
    assert read(tmp_path, page(STATEMENT).replace("\n", ""), "statement.htm").notes == []


@pytest.mark.parametrize(
    ("right", "wrong", "note"),
    [
        (">36.40", ">36.42", "net profit of +36.42, but its rows add up to +36.40"),
        ("|40.00", "|45.00", "line 10 is +45.00, but the profits above it add up to +40.00"),
        ("Trades:|colspan=2>3", "Trades:|colspan=2>4", "states 4 trades, but has 3"),
    ],
)
def test_a_total_that_does_not_match_is_noted(tmp_path, right, wrong, note):
    (found,) = read(tmp_path, page(STATEMENT.replace(right, wrong)), "statement.htm").notes
    assert note in found


@pytest.mark.parametrize(
    ("balance", "deposits"), [("2 036.40", [2000]), ("9 036.40", [7000, 2000])]
)
def test_a_statement_of_a_period_starts_with_the_money_that_was_there(tmp_path, balance, deposits):
    text = STATEMENT.replace("2 036.40", balance) + "Closed Trade P/L:|36.40"
    deals = read(tmp_path, page(text), "statement.htm").deals

    assert [deal.net for deal in deals if deal.kind is DealKind.TRANSFER] == deposits


@pytest.mark.parametrize(("total", "notes"), [(80, 0), (81, 1)])
def test_a_signals_last_row_may_be_its_total(tmp_path, total, notes):
    row = f"2024.03.13 09:00:00;Buy;0.7;profit;;;;2024.03.15 12:00:00;;-4.90;-0.60;{total};\n"
    history = read(tmp_path, LAYOUTS["mql5 signal of mt4"] + row)

    assert results(history) == [(0.5, 96.5), (0.2, -22)]
    assert sum("The total at line 7" in note for note in history.notes) == notes


def test_the_empty_half_of_a_close_by_is_no_trade(tmp_path):
    half = "17|2024.03.04 09:30:00|sell|0.00|eurusdm|1.082|0|0|2024.03.04 11:00:00|1.082|0|0|0|0"
    text = STATEMENT.replace("\n14|", f'\ntitle="close hedge by #12">{half}\n14|')

    assert len(results(read(tmp_path, page(text), "statement.htm"))) == 3


def test_rows_of_one_position_id_are_one_trade(tmp_path):
    text = LAYOUTS["mt5 positions"].replace(
        "Orders\n",
        "2024.03.13 10:00:00,51,EURUSD,buy,1,1.081,,,2024.03.13 13:00:00,1.082,-7,0,100\n",
    )
    history = read(tmp_path, text)

    assert results(history) == [(0.5, 189.5), (0.2, -22)]
    assert trades_of(history)[0].most_held == 1.5


def test_parts_with_no_tickets_are_joined_by_their_comments(tmp_path):
    part = "2024.03.14 09:00:00;Sell;0.10;EURUSD;1.09;;;2024.03.14 10:00:00;1.089;-0.70;;10;to #9\n"
    history = read(tmp_path, LAYOUTS["mql5 signal of mt4"] + part)

    assert results(history) == [(0.5, 96.5), (0.3, -12.7)]


def test_myfxbook_is_month_first_and_net_and_lists_open_trades_below(tmp_path):
    text = """\
Tags,Ticket,Open Date,Close Date,Symbol,Action,Units/Lots,SL,TP,Open Price,Close Price,Commission,\
Swap,Pips,Profit,Gain,Comment,Magic Number
,2,03/04/2024 09:00,03/05/2024 10:00,EURUSD,Buy,1,0,0,1.08,1.081,-7.0000,-1.0000,10,92,1,,8
,1,03/01/2024 09:00,,,Withdrawal,0.010,0,0,0,0,0,0,0.0,-200.00,0,,0

Open Trades
Tags,Ticket,Open Date,Symbol,Action,Lots,Open Price,TP,SL,Profit,Pips,Swap
,3,03/06/2024 09:00,EURUSD,Sell,2,1.09,0,0,-40,-2,0
"""
    history = read(tmp_path, text)

    assert results(history) == [(1, 92), (2, None)]
    assert (history.deals[1].time, history.deals[1].magic) == (at("2024-03-04 09:00"), 8)
    assert "taken to be after commission" in history.notes[0]


def test_an_open_position_of_fx_blue_has_no_exit(tmp_path):
    text = (
        LAYOUTS["fx blue"].replace("Pending order", "Open position").replace("1.05,0,", "1.05,1.1,")
    )
    assert results(read(tmp_path, text)) == [(0.5, 96.5), (0.2, -22), (1, None)]


def test_a_balance_column_gives_the_starting_balance(tmp_path):
    first = read(tmp_path, LAYOUTS["ctrader"]).deals[0]
    assert (first.kind, first.net) == (DealKind.TRANSFER, 1000)


@pytest.mark.parametrize(
    "text", [GROSS, NET, GROSS.replace(",-7,", ",7,").replace(",-14,", ",14,")]
)
def test_the_prices_show_whether_profit_is_after_costs(tmp_path, text):
    history = read(tmp_path, text)

    assert results(history) == RESULTS
    assert [trade.gain for trade in trades_of(history)] == [100, -40, 300, 50]


@pytest.mark.parametrize(("total", "net"), [(93, 93), (86, 86)])
def test_a_stated_total_shows_whether_profit_is_after_costs(tmp_path, total, net):
    text = "\n".join([*NET.splitlines()[:2], f"Total net profit:,{total}"])
    assert results(read(tmp_path, text)) == [(1, net)]


def test_columns_under_one_heading_may_be_in_either_order(tmp_path):
    text = GROSS.replace("Open time,Close time", "Time,Time")
    text = text.replace("Open price,Close price", "Price,Price")
    turned = "\n".join(",".join(line.split(",")[::-1]) for line in text.splitlines())

    assert read(tmp_path, turned).deals == read(tmp_path, GROSS).deals


def test_prices_under_the_wrong_headings_are_refused(tmp_path):
    with pytest.raises(InputError, match="the price went against it"):
        read(tmp_path, GROSS.replace("Open price,Close price", "Close price,Open price"))


def test_repeated_rows_count_once_only_if_they_have_ids(tmp_path):
    with_ids, without = read(tmp_path, LAYOUTS["ftmo"] * 2), read(tmp_path, GROSS * 2)

    assert (len(results(with_ids)), len(results(without))) == (2, 8)
    assert "Repeated rows are left out" in with_ids.notes[0]
    assert "each counted" in without.notes[0]


def test_dates_that_could_be_either_way_round_need_the_option(tmp_path):
    text = (
        GROSS.replace("2024-03-0", "03/0").replace(" 09:", "/2024 09:").replace(" 10:", "/2024 10:")
    )
    with pytest.raises(InputError, match="--date-order"):
        read(tmp_path, text)

    assert read(tmp_path, text, date_order=DateOrder.DMY).deals[0].time == at("2024-04-03 09:00")


def test_a_symbol_is_given_only_to_a_file_that_names_none(tmp_path):
    bare = GROSS.replace("Symbol,", "").replace("EURUSD,", "")
    named = read(tmp_path, bare, symbol="GBPUSD")

    assert (named.deals[0].symbol, "GBPUSD" in named.notes[0]) == ("GBPUSD", True)
    assert read(tmp_path, GROSS, symbol="GBPUSD").deals[0].symbol == "EURUSD"
    with pytest.raises(InputError, match="no symbol column"):
        read(tmp_path, bare)


@pytest.mark.parametrize(
    "heading", ["Open time", "Close time", "Type", "Open price", "Close price", "Profit", "Lots"]
)
def test_a_missing_column_is_named(tmp_path, heading):
    with pytest.raises(
        InputError, match=f"line 1: no {heading.lower().replace('lots', 'size')} col"
    ):
        read(tmp_path, GROSS.replace(heading, "Other"))


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("sell,2", "hold,2", "type is 'hold'"),
        ("sell,2", "sell,0", "above zero"),
        ("1.0902", "", "close price above zero"),
        ("1.0902", "1,0902", "expected 9 fields and found 10"),
        (",-14,-40", "", "expected 9 fields and found 7"),
        (",-40", ",", "profit has no value"),
        ("2024-03-05 09:00", "", "is not a time"),
        ("2024-03-05 10:00", "", "close time has no value"),
        ("2024-03-05 10:00", "2024-03-05 08:00", "closes before it opens"),
    ],
)
def test_a_broken_row_is_refused_with_its_line(tmp_path, right, wrong, cause):
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        read(tmp_path, GROSS.replace(right, wrong))


def test_each_trade_counts_as_two_deals_toward_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MOST_DEALS", 7)
    with pytest.raises(InputError, match="8 deals are over the limit"):
        read(tmp_path, GROSS)
