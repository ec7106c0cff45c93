"""Keys as people save and paste them."""

import subprocess

import pytest

from wardfs import signing
from wardfs.client import BadInput, keyfile


@pytest.fixture(scope="module")
def made(need, tmp_path_factory):
    need("ssh-keygen")
    folder = tmp_path_factory.mktemp("keys")
    script = """
        for kind in ed25519 ecdsa rsa; do ssh-keygen -qt $kind -N '' -C 'Ida at home' -f $kind; done
        ssh-keygen -qs ecdsa -I ida ed25519.pub
        ssh-keygen -ef ed25519.pub > ssh2
        ssh-keygen -lf ed25519.pub > fingerprint
        cat ed25519.pub rsa.pub > two
        head -c 60 ed25519.pub > cut
        sed s/ssh-ed25519/sk-ssh-ed25519@openssh.com/ ed25519.pub > hardware
        touch empty
    """
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("form", ["{}", "{}\r\n", "\ufeff{}\r\n", "\n# mine\n  {}  \n\n"])
def test_a_public_key_is_the_same_however_it_is_saved_or_pasted(made, tmp_path, form):
    text = form.format((made / "ed25519.pub").read_text().strip())
    (tmp_path / "my key.pub").write_bytes(text.encode())
    for given in (str(tmp_path / "my key.pub"), text):
        key, comment = keyfile.public(given)
        assert signing.fingerprint(key) == (made / "fingerprint").read_text().split()[1]
        assert comment == "Ida at home"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("ed25519", "is a private key"),
        ("rsa.pub", "of type ssh-rsa"),
        ("ecdsa.pub", "of type ecdsa-"),
        ("ed25519-cert.pub", "of type ssh-ed25519-cert"),
        ("hardware", "of type sk-ssh-ed25519"),
        ("ssh2", "ssh-keygen -i"),
        ("two", "2 public keys"),
        ("cut", "cut short"),
        ("empty", "no OpenSSH public key"),
        ("missing", "No such file"),
        (".", "Is a directory"),
    ],
)
def test_the_wrong_file_gets_its_cause_named(made, name, cause):
    with pytest.raises(BadInput, match=cause):
        keyfile.public(str(made / name))


def test_a_private_key_saved_on_windows_still_signs(made, tmp_path):
    text = (made / "ed25519").read_bytes()
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    wanted, _ = keyfile.public(str(made / "ed25519.pub"))
    assert keyfile.load(tmp_path / "key", None).public_key() == wanted


@pytest.mark.parametrize(
    ("name", "cause"), [("ed25519.pub", "is a public key"), ("rsa", "not an OpenSSH Ed25519")]
)
def test_the_wrong_file_to_sign_with_gets_its_cause_named(made, name, cause):
    with pytest.raises(BadInput, match=cause):
        keyfile.load(made / name, None)
