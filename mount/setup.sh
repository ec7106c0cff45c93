# shellcheck shell=bash
# Sourced by mount/quickstart, tests/run and .ci/run: system packages, then .venv in the checkout.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$checkout/.venv

fail() {
    printf '%s\n' "$*" >&2
    exit 1
}

# need PACKAGE:PROBE...  Installs each Debian package whose probe, a command, fails.
need() {
    local each missing=() as_root=()
    for each; do
        sh -c "${each#*:}" >/dev/null 2>&1 || missing+=("${each%%:*}")
    done
    ((${#missing[@]})) || return 0
    command -v apt-get >/dev/null ||
        fail "Install what your system calls these Debian packages, and run this again: ${missing[*]}"
    if ((EUID)); then
        command -v sudo >/dev/null ||
            fail "Have root run this, then try again: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    echo "Installing system packages: ${missing[*]}" >&2
    # One source that cannot be reached fails the update, though the others may have it all.
    "${as_root[@]}" apt-get -qq update >&2 || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null ||
        fail "That failed. Have root run this, then try again: apt-get install ${missing[*]}"
}

# The first Python that is new enough, from $PYTHON on, or else the package that brings one.
python_name() {
    local name
    for name in ${PYTHON:+"$PYTHON"} python3 python3.{14,13,12,11}; do
        if "$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$name"
            return
        fi
    done
    command -v python3 >/dev/null && echo python3.11 || echo python3
}

# set_up [EXTRA...]  Does nothing if .venv is up to date. Puts its programs on PATH.
set_up() {
    local python extra stamp wanted=()
    need "fuse3:command -v fusermount3" "bubblewrap:command -v bwrap"
    stamp=$({ echo "$checkout"; cat "$checkout"/{pyproject.toml,constraints.txt}; } | cksum)
    for extra in base "$@"; do
        [[ -x $venv/bin/python && $(cat "$venv/has-$extra" 2>/dev/null) == "$stamp" ]] ||
            wanted+=("$extra")
    done
    if ((${#wanted[@]})); then
        need "python3:command -v python3"
        python=$(python_name)
        need "gcc:command -v gcc" "libc6-dev:test -e /usr/include/stdio.h" \
            "pkg-config:command -v pkg-config" "libfuse3-dev:pkg-config fuse3" \
            "${python##*/}-venv:$python -c 'import ensurepip'" \
            "${python##*/}-dev:test -e \"\$($python -c 'import sysconfig as s; print(s.get_path(\"include\"))')/Python.h\""
        echo "Installing wardfs in $venv. pyfuse3 is compiled, which takes a minute." >&2
        "$python" -m venv "$venv" || fail "wardfs needs Python 3.11 or newer, with venv."
        (cd "$checkout" && "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
            --constraint constraints.txt --editable ".${1:+[$(IFS=,; echo "$*")]}") >&2 ||
            fail "pip could not install wardfs. Mend what it says above, and run this again."
        for extra in "${wanted[@]}"; do echo "$stamp" >"$venv/has-$extra"; done
    fi
    PATH=$venv/bin:$PATH
}

# Says what is missing, if FUSE cannot be used.
fuse_works() {
    python -P -m wardfs.setup.preflight
}
