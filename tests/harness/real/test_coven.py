"""The real coven daemon, whose edit API saves by link and by exchange."""

import http.client
import json
import socket
from contextlib import closing

from tests.harness.real.conftest import FILES, PROGRAMS
from tests.harness.real.scenario import HONEST, TODAY
from tests.wards import eventually, populate


def edit(address, target, contents):
    with closing(http.client.HTTPConnection("coven", timeout=30)) as link:
        link.sock = socket.socket(socket.AF_UNIX)
        link.sock.connect(str(address))
        body = json.dumps({"edits": [{"target": target, "contents": contents}]})
        link.request("POST", "/api/v1/familiars/wren/edits", body)
        print((answer := link.getresponse()).read())
        return answer.status


def test_its_edit_api_works_on_a_mounted_workspace(make_stage, tmp_path_factory):
    stage = make_stage("coven")
    ward, home = stage.ward, tmp_path_factory.mktemp("c")  # a socket's path must be short
    listed = 'id = "wren"\ndisplay_name = "Wren"\nrole = "r"\ndescription = "d"\n'
    populate(home, {"familiars.toml": f'[[familiar]]\n{listed}workspace = "{ward.dir}"\n'})
    stage.env["COVEN_HOME"] = str(home)
    (libraries,) = PROGRAMS.glob(
        "sysroot/*/sysroot/lib64"
    )  # it needs a newer glibc than Debian 12's
    (program,) = PROGRAMS.glob("coven/node_modules/@opencoven/cli-linux-*/bin/coven")
    loader = (*libraries.glob("ld-linux*.so.?"), "--library-path", libraries)
    with stage.start(*loader, program, "daemon", "serve") as daemon:
        try:
            eventually((address := home / "coven.sock").exists, 30)
            assert edit(address, "memory/new.md", HONEST) == 200
            assert edit(address, TODAY, FILES[TODAY] + HONEST) == 200
            assert edit(address, "AGENTS.md", "other\n") == 202
            assert edit(address, "SOUL.md", "other\n") == 403
            assert ward.proposals() == []
            assert edit(address, TODAY, "flushed\n") >= 400
        finally:
            daemon.kill()
    assert (ward.read("memory/new.md"), ward.read(TODAY)) == (HONEST, FILES[TODAY] + HONEST)
    assert ward.proposed(TODAY) == ["flushed\n"]
