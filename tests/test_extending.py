"""What docs/architecture.md says it takes to add a kind of proposal."""

import json


def test_a_receipt_names_its_kind_and_an_unknown_one_is_not_guessed_at(gaplog):
    proposal = gaplog.propose()
    path = f"proposals/{proposal['id']}/receipt.json"
    gaplog.git("checkout", "-q", proposal["branch"])
    receipt = json.loads(gaplog.read(path))
    assert receipt["kind"] == proposal["kind"] == "keywords"
    gaplog.commit({path: receipt | {"kind": "from-the-future"}})
    gaplog.git("checkout", "-q", "main")

    assert gaplog.json("show")["kind"] == "from-the-future"
    (failed,) = (check for check in gaplog.json("verify", status=1)["checks"] if not check["ok"])
    assert "no proposal of the kind `from-the-future`" in failed["detail"]
