"""What a new ward.toml would protect less."""

import pytest

from tests.gate.contracts import FILES, LINT, POLICY
from tests.policy.samples import loaded, surface
from wardfs.policy.losses import losses

OLD = POLICY + surface("memory/", 2, keep=0.75, writers=["chat"])


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ('"TOOLS.md", ', "", "from reviewed to logged: TOOLS.md"),
        ('"formats/"', '"formats/date.*"', "from reviewed to logged: a future formats/"),
        ("keep = 0.75", "keep = 0.5", "keep from 0.75 to 0.5: memory/today.md"),
        ('["chat"]', '["chat", "cron"]', "more writers: memory/today.md"),
        (LINT, "", "no ban on"),
        ("hours = 2", "hours = 1", "a shorter veto window: TOOLS.md"),
        ('block = "secrets"', 'block = "formats"', "approval from human_required to auto: keys.md"),
        ("'Wren'", "'Raven'", "no invariant"),
    ],
)
def test_each_kind_of_loss_is_named(old, new, told):
    assert told in "\n".join(losses(loaded(OLD), loaded(OLD.replace(old, new)), FILES))


@pytest.mark.parametrize(
    "new", [OLD, OLD.replace("hours = 2", "hours = 3"), OLD + surface("BOOTSTRAP.md", 0)]
)
def test_the_same_or_more_protection_is_no_loss(new):
    assert losses(loaded(OLD), loaded(new), FILES) == []
