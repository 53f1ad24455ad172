"""The model service, through the real SDK and through a command."""

import json
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Literal

import pytest
from msgspec import Meta, Struct

from hillclimb.budget import Budget
from hillclimb.config import ModelConfig
from hillclimb.services.git.repo import Repo
from hillclimb.services.model.call import BadReplyError, ModelError, OutOfBudgetError
from hillclimb.services.model.client import Model
from hillclimb.services.model.credit import NoCreditError
from hillclimb.types import Spend
from tests.model_server import LIMITS, REFUSAL, TRICKLE, TRUNCATED, ModelServer, Raw, Status
from tests.support import Project

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3


class Part(Struct):
    kind: Literal["add", "remove"]


class Reply(Struct):
    number: Annotated[int, Meta(ge=0)]
    parts: tuple[Part, ...] = ()


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    repo = Repo.discover(Project.create(tmp_path / "repo").root)

    def build(server=None, *, calls=5, tokens=100_000, dry_run=False, in_trial=False, **settings):
        budget = Budget(Spend(0, calls, tokens), dry_run=dry_run)
        config = ModelConfig(**({"name": "scripted", "base_url": server.url} if server else {}), **settings)
        return Model(config, repo, budget, in_trial=in_trial), budget

    return build


def ask(model, prompt="Count."):
    return model.ask(system="Be brief.", prompt=prompt, reply=Reply)


def test_a_call_is_structured_redacted_and_charged(model):
    with ModelServer(lambda _: {"number": 1, "parts": [{"kind": "Add"}]}) as server:
        it, budget = model(server)
        assert ask(it, f"Use {SECRET} \ud800") == Reply(1, (Part("add"),))
    (request,) = server.requests
    assert request.system == "Be brief."
    assert SECRET not in json.dumps(request.body)
    assert request.schema["properties"]["parts"]["items"]["additionalProperties"] is False
    assert "minimum" not in request.schema["properties"]["number"]
    assert budget.spent == Spend(0, 1, server.tokens)


def test_an_answer_costs_nothing_again_and_needs_no_key(model, monkeypatch):
    with ModelServer(lambda _: {"number": 1}) as server:
        ask(model(server)[0])
        monkeypatch.delenv("ANTHROPIC_API_KEY")
        assert ask(model(server, calls=0, tokens=0)[0]) == Reply(1)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("fault", "error", "says", "calls"),
    [
        (Status(401), ModelError, "ANTHROPIC_API_KEY", 1),
        (Status(404), ModelError, "model.name", 1),
        (Status(400), ModelError, "context_tokens", 1),
        (Status(429), ModelError, "429", 9),
        (Status(429, retry_after=86_400), ModelError, "Try again later", 1),
        (Status(529), ModelError, "overloaded", 9),
        (Status(500), ModelError, "500", 3),
        *((limit, NoCreditError, f'spend limit: "{limit.message}"', 1) for limit in LIMITS),
        (Raw(b"{}"), ModelError, "base_url", 1),
        (Raw(b"<html>"), ModelError, "base_url", 1),
        (REFUSAL, BadReplyError, "refused", 1),
        (TRUNCATED, BadReplyError, "reply_tokens", 1),
        ("Sure!", BadReplyError, "malformed", 1),
        ({"number": -1}, BadReplyError, "malformed", 1),
    ],
)
def test_a_fault_is_explained_charged_and_not_cached(model, fault, error, says, calls):
    with ModelServer(lambda _: fault) as server:
        it, budget = model(server, calls=12)
        with pytest.raises(error, match=says):
            ask(it)
        assert budget.spent.model_calls == len(server.requests) == calls
        assert budget.spent.tokens
        server.answer = lambda _: {"number": 2}
        assert ask(it) == Reply(2)


def test_retries_stop_at_the_budget(model):
    with ModelServer(lambda _: Status(529)) as server, pytest.raises(ModelError, match="529"):
        ask(model(server, calls=2)[0])
    assert len(server.requests) == 2


def test_the_deadline_holds_against_a_trickle(model):
    with ModelServer(lambda _: TRICKLE) as server, pytest.raises(ModelError, match="did not answer within"):
        ask(model(server, timeout=0.2)[0])


def test_a_dropped_connection(model, monkeypatch):
    monkeypatch.setattr("tests.model_server._Handler.do_POST", lambda _: None)
    with ModelServer(None) as server, pytest.raises(ModelError, match="No connection"):
        ask(model(server, calls=1)[0])


@pytest.mark.parametrize(
    ("limits", "says"), [({"calls": 0}, "max_calls"), ({"tokens": 5000}, "max_tokens"), ({"dry_run": True}, "dry run")]
)
def test_nothing_is_sent_beyond_the_budget(model, limits, says):
    with ModelServer(None) as server:
        it, budget = model(server, **limits)
        with pytest.raises(OutOfBudgetError, match=says):
            ask(it)
    assert (server.requests, budget.spent) == ([], Spend())


def test_a_malformed_address_is_named_and_costs_nothing(model):
    it, budget = model(name="scripted", base_url="http://127.0.0.1:80a")
    with pytest.raises(ModelError, match=r"Invalid port.*model\.base_url"):
        ask(it)
    assert budget.spent == Spend()


def test_an_empty_key_sends_nothing(model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "")
    with ModelServer(None) as server:
        it, budget = model(server)
        with pytest.raises(ModelError, match="is not set"):
            ask(it)
    assert (server.requests, budget.spent) == ([], Spend())


def test_trials_share_the_tokens_and_leave_the_calls(model):
    with ModelServer(lambda _: {"number": 1}) as server, ThreadPoolExecutor(4) as pool:
        it, budget = model(server, calls=1, tokens=11_000, in_trial=True)  # room for one call at a time
        assert list(pool.map(ask, [it] * 4)) == [Reply(1)] * 4
    assert (budget.spent, budget.left.model_calls) == (Spend(0, 4, server.tokens), 1)


def test_a_command_gets_the_prompt_an_empty_folder_and_only_its_variables(model, tmp_path, monkeypatch):
    monkeypatch.setenv("SEEN", str(seen := tmp_path / "seen"))
    command = r"""{ cat; echo; echo "[$(ls -A)$ANTHROPIC_API_KEY]"; } > "$SEEN"
        printf 'Here:\n```json\n{"number": 3}\n```\n'"""
    assert ask(model(command=command, env=("SEEN",))[0]) == Reply(3)
    assert seen.read_text().startswith("Be brief.\n\nCount.")
    assert '"number"' in seen.read_text()
    assert seen.read_text().endswith("[]\n")


@pytest.mark.parametrize("fields", [{"result": '{"number": 4}'}, {"structured_output": {"number": 4}}])
def test_claudes_envelope_is_unwrapped(model, fields):
    envelope = {"type": "result", "usage": {"input_tokens": 70, "output_tokens": 7, "service_tier": "x"}, **fields}
    it, budget = model(command=f"printf %s '{json.dumps(envelope)}'")
    assert (ask(it), budget.spent) == (Reply(4), Spend(0, 1, 77))


@pytest.mark.parametrize(
    ("command", "says"),
    [
        (f"echo bad {SECRET} >&2; exit 3", r"status 3 \(bad"),
        ("""echo '{"type": "result", "is_error": true, "result": "Not logged in"}'""", "Not logged in"),
    ],
)
def test_a_failed_command(model, command, says):
    with pytest.raises(ModelError, match=says) as caught:
        ask(model(command=command)[0])
    assert SECRET not in str(caught.value)
