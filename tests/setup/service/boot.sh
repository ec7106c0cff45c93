#!/bin/bash
# boot.sh PLACE CGROUP [SOURCE TARGET]...  Run in a mount namespace of its own.
# Lays a machine out in memory, and boots it once for each line of input. Nothing outlasts it.
set -eu
place=$1 cgroup=$2 root=$1/root
shift 2

mount -t tmpfs -o mode=755 machine "$place"
mkdir -p "$root"/{dev,proc,sys,run,tmp,var/{lib,log,tmp},home,srv,opt,mnt}
mount --bind "$root" "$root"
for tree in usr etc; do
    mkdir -p "$place/$tree"/{upper,work} "$root/$tree"
    mount -t overlay -o "lowerdir=/$tree,upperdir=$place/$tree/upper,workdir=$place/$tree/work" \
        machine "$root/$tree"
done
for link in /bin /sbin /lib /lib64; do
    [[ ! -L $link ]] || cp -P $link "$root"
done
ln -s /run "$root/var/run"
chmod 1777 "$root/tmp" "$root/var/tmp"
while (($#)); do
    mkdir -p "$root$2"
    mount --bind -o ro "$1" "$root$2"
    shift 2
done
mkdir -p "$root/root"

# None of the real machine's services, and nothing that would reach its kernel's settings.
rm -rf "$root"/etc/systemd/{system,user} "$root"/etc/{rc?.d,init.d,rc.local,fstab,machine-id} \
    "$root"/etc/{sysusers.d,tmpfiles.d}/wardfs.conf "$root"/sbin/mount.wardfs
mkdir "$root"/etc/systemd/{system,user}
touch "$root/etc/fstab"
systemd-id128 new >"$root/etc/machine-id"
for unit in systemd-{sysctl,binfmt,modules-load,random-seed,firstboot,remount-fs,repart}.service \
    sys-{fs-fuse-connections,kernel-{config,debug,tracing}}.mount dev-{hugepages,mqueue}.mount \
    proc-sys-fs-binfmt_misc.automount systemd-journald-audit.socket getty.target timers.target \
    modprobe@.service; do
    ln -s /dev/null "$root/etc/systemd/system/$unit"
done

mount -t tmpfs -o mode=755 devices "$root/dev"
for device in null:1:3 zero:1:5 full:1:7 random:1:8 urandom:1:9 tty:5:0 fuse:10:229; do
    IFS=: read -r name major minor <<<"$device"
    mknod -m 666 "$root/dev/$name" c "$major" "$minor"
done
mkdir "$root"/dev/{pts,shm}
mount -t devpts -o newinstance,ptmxmode=666 terminals "$root/dev/pts"
ln -s pts/ptmx "$root/dev/ptmx"

init() {
    mount -t proc proc "$1/proc"
    mount --bind -o ro "$1/proc/sys" "$1/proc/sys"
    mount -t sysfs -o ro sysfs "$1/sys"
    mount -t cgroup2 cgroup2 "$1/sys/fs/cgroup"
    mount -t tmpfs -o mode=755 run "$1/run"
    cd "$1"
    pivot_root . mnt
    umount --lazy /mnt
    exec env -i container=wardfs-test \
        setpriv --bounding-set -sys_boot,-sys_module,-sys_rawio,-sys_time,-mknod,-syslog \
        /lib/systemd/systemd --unit=multi-user.target
}
export -f init

while read -r; do
    (
        echo "$BASHPID" >"$cgroup/cgroup.procs"
        echo "$BASHPID"
        # shellcheck disable=SC2016  # the inner shell expands it
        exec setpriv --pdeathsig=KILL \
            unshare --mount --pid --net --ipc --uts --cgroup --fork --kill-child \
            bash -ec 'init "$0"' "$root" </dev/null >&2
    ) || true
    find "$cgroup" -mindepth 1 -depth -type d -delete
    echo down
done
