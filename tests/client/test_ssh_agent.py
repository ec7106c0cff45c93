"""Signing with keys in a real ssh-agent."""

import os
import shlex
import shutil
import signal

import pytest

from tests.cockpit.browsers import at, cockpit_of
from tests.ssh_agents import add_new_key, move_in, ssh_agent
from tests.wards import SAMPLE, populate
from wardfs import signing
from wardfs.client import Refused, Ward
from wardfs.client import ssh_agent as client


@pytest.fixture(autouse=True)
def openssh(need):
    need("ssh-agent", "ssh-add", "ssh-keygen")


@pytest.fixture
def agent(ward):
    """It holds two keys of no use, and then the ward's, of which no file is left."""
    with ssh_agent(ward) as running:
        add_new_key(ward, "old", kind="ecdsa")
        add_new_key(ward, "forge")
        move_in(ward, ward.home / "principal_ed25519")
        (ward.home / "principal_ed25519.pub").unlink()
        yield running


def name_of(public):
    return signing.fingerprint(signing.parse_public_line(public.read_text()))


def last_signer(ward):
    return ward.client.log("SOUL.md")[-1].detail["authorization"]["key"]


def private_keys(user):
    files = (each for each in user.home.rglob("principal*") if each.is_file())
    return [each for each in files if b"PRIVATE" in each.read_bytes()]


def test_commands_the_api_and_the_cockpit_find_the_wards_key_in_it(ward, agent):
    ward.shell(
        "mkdir skills/a skills/b; for f in AGENTS.md skills/{a,b}/SKILL.md; "
        "do echo more | tee -a $f; done"
    )
    ward.wardfs("approve", "AGENTS.md")
    with ward.acting():
        api = Ward(ward.dir)
        api.approve(api.proposal(2))
        api.put("SOUL.md", b"long\n" * 500_000)  # an upload is signed twice
    with cockpit_of(ward) as cockpit:
        assert cockpit.post(at(ward, "reject", id=3)).status == 200
    assert [ward.client.proposal(n).state for n in (1, 2, 3)] == [*["approved"] * 2, "rejected"]
    ward.wardfs("key", "add", ward.base / "forge.pub")
    ward.wardfs("put", "SOUL.md", input="x\n", env={"WARDFS_KEY": str(ward.base / "forge.pub")})
    assert last_signer(ward) == name_of(ward.base / "forge.pub")
    assert private_keys(ward) == []


def test_a_wards_whole_life_needs_no_private_key_on_the_machine(user, fuse):
    populate(user.base / "w", SAMPLE)
    with ssh_agent(user):
        add_new_key(user, "forge")
        public = add_new_key(user, "laptop")
        user.home.mkdir(exist_ok=True)
        shutil.copy(public, user.home / "principal_ed25519.pub")
        assert "the one in your ssh-agent" in user.wardfs("protect", "w").stdout
        assert user.json("-C", "w", "key", "list")[0]["fingerprint"] == name_of(public)
        assert user.json("-C", "w", "export", "w.weave")["signer"] == name_of(public)
        user.wardfs("import", "w.weave", "imported")
        (user.home / "principal_ed25519.pub").unlink()
        user.wardfs("unmount", "w")
        assert user.json("-C", "w", "backup", "w.tar")["signer"] == name_of(public)
        user.wardfs("unprotect", "w")
        recovered = user.wardfs("recover", "w.tar", "again")
        assert "(your key)" in recovered.stdout
        assert "You cannot approve" not in recovered.stderr
    assert private_keys(user) == []


def test_a_key_file_comes_first_unless_the_ward_would_refuse_it_or_it_is_locked(ward):
    file, put = ward.home / "principal_ed25519", ("put", "SOUL.md")
    own = name_of(file.with_suffix(".pub"))
    with ssh_agent(ward):
        ward.wardfs("key", "add", laptop := add_new_key(ward, "laptop"))
        ward.wardfs(*put, input="1")
        assert last_signer(ward) == own
        ward.run("ssh-add", file)
        ward.run("ssh-keygen", "-p", "-a", "1", "-N", "sesame", "-f", file)
        ward.wardfs(*put, input="2", env={"WARDFS_KEY": str(file)})
        assert last_signer(ward) == own
        ward.wardfs("key", "remove", own)
        ward.wardfs(*put, input="3")
        assert last_signer(ward) == name_of(laptop)
        named = ward.wardfs(*put, input="4", env={"WARDFS_KEY": str(file)}, expect=1)
        assert "has been removed" in named.stderr


def test_a_key_added_with_c_signs_only_after_a_yes(ward):
    askpass = ward.base / "askpass"
    with ssh_agent(ward):
        move_in(ward, ward.home / "principal_ed25519", "-c")
        askpass.write_text("#!/bin/sh\nexit 1\n")
        askpass.chmod(0o755)
        assert "refused to use the key" in ward.wardfs("rm", "SOUL.md", expect=1).stderr
        assert ward.read("SOUL.md") == SAMPLE["SOUL.md"]
        askpass.write_text('#!/bin/sh\necho asked >> "$0.log"\n')
        ward.wardfs("status")
        ward.wardfs("put", "SOUL.md", input="new\n")
    assert (ward.read("SOUL.md"), (ward.base / "askpass.log").read_text()) == ("new\n", "asked\n")


def test_an_agent_that_lacks_the_key_hangs_or_has_gone_is_named(ward, agent, monkeypatch):
    public = add_new_key(ward, "spare")
    ward.run("ssh-add", "-d", public)
    named = {"env": {"WARDFS_KEY": str(public)}, "expect": 2}
    assert "ssh-agent does not hold it" in ward.wardfs("rm", "SOUL.md", **named).stderr
    with ward.acting():
        api = Ward(ward.dir)
        api.put("SOUL.md", b"first\n")
    monkeypatch.setattr(client, "_SIGNS_WITHIN", 0.1)
    agent.send_signal(signal.SIGSTOP)
    with pytest.raises(Refused, match="did not answer"):
        api.put("SOUL.md", b"second\n")
    agent.kill()
    agent.wait()
    with pytest.raises(Refused, match="has gone"):
        api.put("SOUL.md", b"third\n")
    assert "no ssh-agent answers" in ward.wardfs("rm", "SOUL.md", **named).stderr
    assert "has the key in ssh-agent" in ward.wardfs("rm", "SOUL.md", expect=1).stderr
    assert ward.read("SOUL.md") == "first\n"


def test_doctor_warns_only_while_it_holds_a_key_that_the_ward_trusts(ward):
    def findings(**options):
        return {each["check"]: each for each in ward.json("doctor", **options)["findings"]}

    with ssh_agent(ward):
        public = add_new_key(ward, "laptop")
        assert "ssh-agent" not in findings()
        ward.wardfs("key", "add", public)
        found = findings(env={"WARDFS_KEY": str(public)})
    assert "key" not in found  # anyone may read a .pub file
    assert found["ssh-agent"]["severity"] == "warning"
    assert "same user can reach it" in found["ssh-agent"]["problem"]
    assert "`ssh-add -c`" in found["ssh-agent"]["fix"]


@pytest.mark.parametrize("is_listed", [True, False], ids=["as usual", "of another network"])
def test_the_sandbox_hides_it_even_in_a_folder_that_is_in_sight(ward, need, is_listed):
    need("bwrap", "unshare")
    address = ward.base / "home/agent"
    reach = f"test -e ~/mark && SSH_AUTH_SOCK={address} ssh-add -l; echo $? $SSH_AUTH_SOCK"
    (ward.base / "home/mark").touch()
    with ssh_agent(ward, address, started_by=() if is_listed else ("unshare", "-rn")):
        add_new_key(ward, "laptop")
        assert "laptop" in ward.shell(reach).stdout
        assert ward.wardfs("run", "--", "sh", "-c", reach).stdout == "2\n"


@pytest.mark.skipif(not os.environ.get("WARDFS_TEST_LONG"), reason="set WARDFS_TEST_LONG")
def test_a_forwarded_agent_signs(ward, agent, need):
    """The server talks over a pipe, in a namespace that has the account which it needs."""
    need("sshd", "unshare")
    base = ward.base
    ward.run("ssh-keygen", "-qt", "ed25519", "-N", "", "-f", base / "host")
    settings = f"HostKey {base}/host\nAuthorizedKeysFile {base}/forge.pub\nStrictModes no\n"
    (base / "sshd_config").write_text(settings)
    (base / "passwd").write_text(f"root::0:0::{base}/home:/bin/sh\nsshd:x:99:99::/:/bin/false\n")
    server = (
        f"mount -t tmpfs none /run; mkdir -m 755 /run/sshd; mount --bind {base}/passwd /etc/passwd;"
        f"exec {shutil.which('sshd')} -i -f {base}/sshd_config"
    )
    proxy = f"ProxyCommand=unshare -m sh -c {shlex.quote(server)}"
    options = ("-F", "none", "-o", proxy, "-o", "StrictHostKeyChecking=no")
    options += ("-o", f"UserKnownHostsFile={base}/known", "-o", "IdentityFile=none")
    there = f"env PATH={ward.env['PATH']} WARDFS_HOME={ward.home} wardfs -C {ward.dir} put SOUL.md"
    assert "was refused" in ward.run("ssh", *options, "server", there, input="x\n").stderr
    done = ward.run("ssh", "-A", *options, "server", there, input="from afar\n")
    assert (done.returncode, ward.read("SOUL.md")) == (0, "from afar\n"), done.stderr
