"""The risk that closed trades hide: floating losses, added lots, rising sizes, missing stops."""

from bot.research.audit.risk.run import AccountRisk, HiddenRisk, account_risk, hidden_risk

__all__ = ["AccountRisk", "HiddenRisk", "account_risk", "hidden_risk"]
