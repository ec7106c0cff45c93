"""`wardfs restart`, and who is named before an unmount strands them."""

import subprocess

import pytest

from tests.keeper.daemons import wait_for_another
from tests.wards import SAMPLE, populate
from wardfs.client import Refused, connection
from wardfs.messages import requests


def test_restart_is_signed_and_on_the_record_and_names_the_new_daemon(ward):
    with pytest.raises(Refused, match="not signed"):
        connection.exchange(ward.record, requests.Restart(), None, None)
    assert ward.client.status().pid == ward.pid
    told = ward.json("restart")
    wait_for_another(ward)
    assert (told["restarted"], told["pid"]) == (True, ward.pid)
    events = [(e.writer, e.decision) for e in ward.client.log() if e.event == "restart"]
    assert events == [("familiar", "refused"), ("principal", "permitted")]


def test_it_hands_over_to_the_installed_code_and_stays_if_that_does_not_load(fuse, user):
    (site := user.base / "site").mkdir()
    user.env["PYTHONPATH"] = str(site)
    populate(user.base / "up", SAMPLE)
    first = user.json("protect", "up")["pid"]

    def install(code):
        only_daemons = "import sys\nif 'wardfs.daemon.kept' in sys.orig_argv:\n    "
        (site / "sitecustomize.py").write_text(only_daemons + code)

    install("import os; os._exit(7)")
    said = user.wardfs("restart", "up", expect=1).stderr
    assert "the old one goes on: it ended with status 7" in " ".join(said.split())
    assert user.json("-C", "up", "status")["pid"] == first
    install("import wardfs; wardfs.__version__ = '9.9'")
    (up,) = user.json("restart", "--all")
    assert (up["version"], user.json("-C", "up", "status")["warnings"]) == ("9.9", [])


def test_restarting_all_skips_a_ward_that_is_not_mounted(ward):
    ward.unmount()
    (down,) = ward.json("restart", "--all", cwd="/")
    assert (down["restarted"], "not mounted" in down["skipped"]) == (False, True)


def test_doctor_and_unmount_name_who_would_be_stranded(ward):
    with (
        subprocess.Popen(["cat"], cwd=ward.dir / "memory", stdin=subprocess.PIPE) as inside,
        open(ward.dir / "SOUL.md") as file,
        subprocess.Popen(["tee"], cwd="/", stdin=subprocess.PIPE, pass_fds=[file.fileno()]) as has,
    ):
        file.close()
        both = sorted([f"cat[{inside.pid}]", f"tee[{has.pid}]"])
        (found,) = ward.json("doctor", ward.dir, cwd="/")["wards"]
        assert sorted(found["in_use_by"]) == both
        said = ward.wardfs("unmount", ward.dir, cwd="/").stderr
        assert all(each in said for each in (*both, "wardfs restart"))
    ward.mount()
