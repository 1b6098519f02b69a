"""Several audited markets as one."""

from collections.abc import Sequence

from bot.research.audit.risk import AccountRisk
from bot.research.audit.run import Audit
from bot.research.audit.verdicts import Result, verdicts
from bot.research.walkforward.comparison import basket

_SUMS = ("trades", "still_open", "without_bars", "in_warm_up", "stop_within_spread", "only_learned")


def audit_basket(audits: Sequence[Audit], risk: AccountRisk, tried: int) -> Result:
    """Judge the program, its copies and the filters on all these markets together."""
    result = basket("", [each.study for each in audits], tried)
    own = [each.study.result["history"] for each in audits]
    figures = {key: sum(each[key] for each in own) for key in _SUMS} | {
        "net_profit": round(sum(each["net_profit"] for each in own), 2),
        "first_trade": min(each["first_trade"] for each in own),
        "last_trade": max(each["last_trade"] for each in own),
    }
    result |= verdicts(result, [each.evidence for each in audits], tried)
    warnings = [f"{each.market.symbol}: {line}" for each in audits for line in each.risk.warnings]
    return result | {"history": figures | risk.figures, "hidden_risk": warnings + risk.lines}
