"""The seven common strategies in `examples/`, as settings that a test can add to its own."""

from ruamel.yaml import YAML

from benchmarks.real_markets import EXAMPLES, STRATEGIES


def example(name):
    settings = YAML(typ="safe").load(EXAMPLES / f"{name}.yaml")
    if function := settings["signal"].get("function"):
        settings["signal"]["function"] = str(EXAMPLES / function)
    return {section: settings[section] for section in ("signal", "risk") if section in settings}


def rules(function, **risk):
    return {"signal": {"kind": "python", "function": str(function)}, "risk": risk}


SEVEN = {name: example(name) for name in STRATEGIES}
MORNING_LEVELS = example("morning_levels")
