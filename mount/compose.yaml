# A ward's daemon and a harness, in a container each. See docs/how-to/run-in-a-container.md.
name: wardfs

services:
  wardfs:
    build:
      context: ..
      dockerfile: mount/Containerfile
    restart: unless-stopped
    # It must see which process writes. One that it cannot see may only ever add to a note.
    pid: host
    devices: [/dev/fuse]
    cap_drop: [ALL]
    cap_add:
      - SYS_ADMIN # to mount
      - LINUX_IMMUTABLE # to seal the folder under the mount
      - CHOWN # these four, to keep the files' owners and modes
      - DAC_OVERRIDE
      - FOWNER
      - FSETID
    security_opt: ["apparmor=unconfined", "no-new-privileges=true"]
    read_only: true
    tmpfs: [/tmp]
    volumes:
      - type: volume # the vault, the ledger and the principal's key
        source: state
        target: /state
      - type: bind
        source: ${AGENT_DIR:-/srv/agent}
        target: /agent
        bind: { propagation: rshared, create_host_path: false }
    healthcheck:
      test: [CMD, container-entry, --health]
      interval: 5s
      timeout: 10s
      start_period: 10m

  harness:
    # Put your harness's image and command here. This stand-in adds to a note.
    image: debian:12-slim
    command:
      - sh
      - -c
      - while sleep 2; do date >> /agent/workspace/MEMORY.md; done
    init: true
    user: "1000:1000"
    cap_drop: [ALL]
    security_opt: ["no-new-privileges=true"]
    # Not the workspace: a working directory in there stays dead once the other container restarts.
    working_dir: /agent
    volumes:
      # The workspace's parent, for the same reason: a new mount appears only below a bind.
      - type: bind
        source: ${AGENT_DIR:-/srv/agent}
        target: /agent
        bind: { propagation: rslave, create_host_path: false }
    depends_on:
      wardfs: { condition: service_healthy }

volumes:
  state:
