"""Wards with no daemon, and the files that they leave in."""

import json
from contextlib import contextmanager

import pytest
import typer

from tests.store import stores
from tests.wards import SAMPLE, populate
from wardfs import home
from wardfs.cli.commands import backup
from wardfs.client import WardError, keyfile
from wardfs.setup import protect, survey


def quietly(label, total):
    return lambda amount: None


def own_key():
    return keyfile.load(home.key_file(), None) or keyfile.create(home.key_file())


def protected(folder, files=SAMPLE):
    populate(folder, files)
    with protect.one_at_a_time():
        record = protect.copy_in(survey.plan(folder, None), [own_key().public_key()], quietly)
        return protect.clear_out(record)[0]


@contextmanager
def gate_of(record):
    with stores.opened(record.state) as gate:
        yield gate
        gate.store.settle()


def backed_up(record, file, capsys):
    with pytest.raises(typer.Exit):
        backup.write_backup(record, file, as_json=True)
    return json.loads(capsys.readouterr().out)


def exported(record, file, capsys):
    backup.write_export(record, file, as_json=True)
    return json.loads(capsys.readouterr().out)


@contextmanager
def refused(user, cause, kind=WardError):
    """It fails for that cause, and no name appears or goes."""
    (user.home / "wards").mkdir(parents=True, exist_ok=True)

    def names():
        return sorted({*user.base.rglob("*"), *user.home.rglob("*")})

    before = names()
    with pytest.raises(kind, match=cause):
        yield
    assert names() == before
