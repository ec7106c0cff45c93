name: mount

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    container:
      image: debian:12
      options: >-
        --device /dev/fuse --cap-add SYS_ADMIN --security-opt apparmor=unconfined
        --cap-add LINUX_IMMUTABLE --cap-add SYS_PTRACE --init
    steps:
      - name: Install git, so that the checkout keeps its links and modes
        run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Run the tests that mount
        run: tests/run -q tests/fs tests/plugin tests/test_incidents.py tests/test_promises.py
