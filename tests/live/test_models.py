"""A model's life: pre-training, its weights file, changed settings and reset."""

import json
import shutil

import pytest

from bot.config.market import Market
from bot.journal import journal
from bot.strategy.signals import Strategy
from tests.world import BUY, QUICK_CROSS, SELL, feed, generated, scripted


@pytest.fixture
def trained(make_world):
    world = make_world(feed(generated(before=700)), gate={"min_labels": 5}).start()
    world.next_bar(150)
    return world


def weights_path(world):
    return world.home.weights(world.model.start.model)


def test_the_first_start_pretrains_quietly_and_says_what_to_expect(make_world):
    bars = generated(before=3000)
    world = make_world(feed(bars), gate={"min_labels": 20}).start()

    (pretrained,), (ready,) = world.logged("pretrained"), world.logged("market_ready")
    assert (pretrained["bars"], pretrained["bars_asked"]) == (2999, 20_000)
    assert 0 <= len(Strategy().find_signals(bars[:2999])) - ready["labels"] <= 2
    assert 12 < ready["signals_a_month"] < 24
    assert 0 < ready["trades_a_month"] < ready["signals_a_month"]
    assert (ready["threshold"], world.events()) == (pytest.approx(0.375), [])
    assert "balance 10,000.00 USD" in world.logged()[0]["message"]


def test_pretraining_lets_the_terminal_finish_downloading(make_world):
    world = make_world(feed(generated(before=3000)))
    world.launch()
    for downloaded in (100, 900, 2500, 2500):
        world.faults.bars_downloaded = downloaded
        world.wait(1)

    assert [event["bars"] for event in world.logged("pretrained")] == [2498]


def test_pretraining_asks_for_no_more_than_the_terminal_allows(make_world):
    world = make_world(feed(generated(before=3000)))
    world.terminal.maxbars = 1000
    world.start()

    assert [event["bars"] for event in world.logged("pretrained")] == [997]


def test_pretraining_teaches_what_living_through_the_bars_would_have(make_world):
    bars, refuse_all = generated(), {"gate": {"threshold": 1}, "signal": QUICK_CROSS}
    lived = make_world(feed(bars), **refuse_all).start()
    lived.next_bar(150)
    late = make_world(feed(bars), now=lived.exchange.now, **refuse_all).start()

    assert lived.model.labels == late.model.labels > 20
    assert late.model.learner.weights == pytest.approx(lived.model.learner.weights, abs=1e-7)


@pytest.mark.parametrize("kind", ["bayes", "sgd"])
@pytest.mark.parametrize("end", ["stop", "kill"])
def test_restarts_with_no_bar_missed_change_nothing(make_world, kind, end):
    options = {"model": {"kind": kind}, "gate": {"min_labels": 5}, "signal": QUICK_CROSS}
    unbroken, broken = (make_world(feed(generated()), **options).start() for _ in range(2))
    for _ in range(8):
        unbroken.next_bar(17)
        broken.next_bar(17)
        getattr(broken, end)()
        broken.start()

    def story(world):
        return [event | {"timestamp": None} for event in world.events()]

    assert {event["source"] for event in unbroken.events("labelled")} == {"deals", "shadow"}
    assert story(broken) == story(unbroken)
    assert broken.model.learner.state() == unbroken.model.learner.state()
    assert broken.logged("weights_set_aside") == []


def test_weights_are_saved_on_the_timer(trained):
    saved = json.loads(weights_path(trained).read_bytes())

    assert saved["labels"] == trained.model.labels > trained.logged("market_ready")[0]["labels"]
    assert list(saved["weights"]) == list(trained.events("signal")[0]["features"])


def with_mean(value):
    def damage(saved):
        saved["state"]["means"][0][0] = value
        return json.dumps(saved)

    return damage


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda saved: json.dumps(saved)[:900], "cut short"),
        (lambda saved: "", "cut short"),
        (lambda saved: "[]", "not in format"),
        (with_mean(float("nan")), "not finite"),
        (with_mean(1e9), "out of range"),
        (with_mean(0.5), "changed after"),
        (lambda saved: json.dumps(saved | {"model": "GBPUSD_H1_v1-0"}), "another market"),
        (lambda saved: json.dumps(saved | {"format": 3}), "not in format"),
        (lambda saved: json.dumps(saved | {"simulated": False}), "simulated"),
        (lambda saved: json.dumps(saved | {"labels": None}), "'labels'"),
    ],
)
def test_a_bad_weights_file_is_set_aside_and_the_model_rebuilt(trained, damage, cause):
    path, learned = weights_path(trained), trained.model.learner.state()
    trained.stop()
    damaged = damage(json.loads(path.read_bytes()))
    path.write_text(damaged, encoding="utf-8")
    trained.start()

    assert cause in trained.logged("weights_set_aside")[0]["message"]
    assert path.with_name(f"{path.name}.set-aside-1").read_text(encoding="utf-8") == damaged
    assert trained.model.learner.state() == learned == json.loads(path.read_bytes())["state"]


def test_a_weights_file_saved_again_by_an_editor_still_loads(trained):
    path = weights_path(trained)
    trained.stop()
    text = json.dumps(json.loads(path.read_bytes()), sort_keys=True, indent=4)
    path.write_bytes(text.replace(" 0.0,", " 0,").replace("\n", "\r\n").encode("utf-8-sig"))
    trained.start()

    assert trained.logged("weights_set_aside") == []


def test_weights_ahead_of_a_restored_journal_are_set_aside(trained, tmp_path):
    trained.stop()
    shutil.copy(trained.home.journal, tmp_path / "backup")
    trained.start().next_bar(150)
    labels = trained.model.labels
    trained.stop()
    shutil.copy(tmp_path / "backup", trained.home.journal)
    trained.start()

    assert "does not hold" in trained.logged("weights_set_aside")[0]["message"]
    assert trained.model.labels == labels


def test_weights_copied_alone_to_a_new_home_carry_the_model(trained, make_world):
    path, learned = weights_path(trained), trained.model.learner.state()
    trained.stop()
    moved = make_world(feed(generated(before=700)), now=trained.exchange.now)
    shutil.copy(path, moved.home.weights(path.stem))
    moved.start()

    assert (moved.model.learner.state(), moved.logged("pretrained")) == (learned, [])


def test_new_meaning_starts_a_new_model_and_the_old_settings_bring_the_old_back(trained):
    first, learned = trained.model.start.model, trained.model.learner.state()
    trained.restart(risk={"stop_atr": 2})
    assert trained.service.runners.keys() - {first}
    trained.restart(risk={"percent": 0.25})

    assert len(trained.logged("pretrained")) == 2
    assert trained.service.runners[first].model.learner.state() == learned


@pytest.mark.parametrize(
    "change",
    [
        {"signal": {"slow": 27}},
        {"features": {"align_to_side": False}},
        {"label": {"kind": "r_multiple"}},
        {"risk": {"target_atr": 3}},
        {"model": {"kind": "sgd"}},
    ],
)
def test_all_that_gives_a_weight_its_meaning_is_in_the_models_name(change):
    market = {"symbol": "EURUSD", "timeframe": "H1"}

    assert Market(**market, **change).model_id != Market(**market).model_id


def test_a_new_learning_rate_applies_from_then_on_even_in_a_rebuild(make_world):
    world = make_world(feed(generated()), model={"kind": "sgd"}, signal=QUICK_CROSS).start()
    world.next_bar(50)
    world.restart(model={"kind": "sgd", "learning_rate": 0.2})
    world.next_bar(50)
    path, learned = weights_path(world), world.model.learner.state()
    world.stop()
    path.unlink()
    world.start()

    assert {event["learning_rate"] for event in world.events("labelled")} == {0.05, 0.2}
    assert world.model.learner.state() == learned


@pytest.mark.parametrize(
    "change",
    [
        {"service": {"magic": 7}},
        {"model": {"kind": "sgd"}},
        {"markets": [{"symbol": "EURUSD", "timeframe": "H4"}]},
    ],
)
def test_a_position_from_before_an_edit_is_followed_and_its_cross_not_traded_again(world, change):
    world.next_signal()
    world.restart(**change, risk={"max_positions": 2})
    world.position.stop = 0.0
    world.wait(1)
    world.quote(world.position.stop)
    world.next_bar(2)

    assert sum(not request.position for request in world.sent) == 1
    assert world.events("labelled")[0]["signal_id"] == world.event("opened")["signal_id"]
    assert len(world.service.runners) == 1


def test_reset_keeps_the_old_model_and_the_history_and_holds_across_a_kill(trained):
    model, labels = trained.model.start.model, trained.model.labels
    trained.ask("reset", model)
    trained.kill()
    trained.start()

    kept = json.loads(trained.home.weights(f"{model}.before-reset-1").read_bytes())
    assert (kept["labels"], len(trained.journal.labels(model))) == (labels, labels)
    assert (trained.model.labels, set(trained.model.learner.weights)) == (0, {0.0})


def test_pause_holds_across_a_restart_until_resume(make_world):
    world = make_world(feed(scripted(sides=[BUY, SELL]))).start()
    world.ask("pause")
    world.restart()
    world.next_signal()
    world.ask("resume")
    world.next_signal()

    assert world.reasons == ["paused", "accepted"]


def test_flatten_closes_only_our_positions_keeps_trying_and_pauses(make_world):
    world = make_world(feed(scripted(sides=[BUY, SELL]))).start()
    foreign = world.trade_by_hand(BUY, 0.1)
    world.next_signal()
    world.next_order(10012, fills=0)
    world.next_order(10010, fills=0.5)
    world.ask("flatten")
    world.kill()
    world.start().wait(5, polls=3)
    world.next_signal()

    assert (world.positions, world.reasons) == ([foreign], ["accepted", "paused"])
    assert len(world.logged("flattened")) == len(world.events("labelled")) == 1


def test_a_download_that_only_paused_is_pretrained_on_again(make_world):
    whole, paused = (make_world(feed(generated(before=3000))) for _ in range(2))
    paused.faults.bars_downloaded = 500
    whole.start()
    paused.start().wait(5, polls=3)
    paused.faults.bars_downloaded = None
    paused.wait(5, polls=6)
    paused.restart()

    assert [event["bars"] for event in paused.logged("pretrained")] == [498, 2999]
    assert paused.model.learner.state() == whole.model.learner.state()


def test_the_journal_keeps_only_the_newest_bars(make_world, monkeypatch):
    monkeypatch.setattr(journal, "BARS_KEPT", 50)
    monkeypatch.setattr(journal, "TRIM_EVERY", 10)
    bars = generated()
    world = make_world(feed(bars)).start()
    world.next_bar(35)

    kept = world.journal.bars(world.model.market.name)["time"].tolist()
    assert 50 <= len(kept) < 60
    assert kept == bars["time"][435 - len(kept) : 435].tolist()
