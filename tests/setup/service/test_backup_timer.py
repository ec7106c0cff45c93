"""`backup --every`, with a systemd to run it."""

import shlex

from tests.shared import lengthy

pytestmark = lengthy


def miss_a_day(machine, timer):
    """Reboot, as if the timer had last run two days ago, and with no delay."""
    machine.sh(f"""systemctl stop user@4202
    touch -c -d '2 days ago' /home/ida/.local/share/systemd/timers/stamp-{timer}
    mkdir /etc/systemd/user/{timer}.d
    printf '[Timer]\\nRandomizedDelaySec=0\\n' > /etc/systemd/user/{timer}.d/now.conf""")
    machine.reboot()


def test_a_users_timer_makes_up_a_missed_backup_follows_a_move_and_goes_with_the_ward(machine):
    folder = '/home/ida/my 100% "own" $HOME é'
    count = f"test $(ls {shlex.quote(folder)} | wc -l) = "
    machine.sh("systemctl start user@4202")
    machine.populate("/home/ida/w", "ida")
    machine.sh("wardfs protect ~/w", "ida")
    said = machine.sh(f"wardfs -C ~/w backup --every day {shlex.quote(folder)} 2>&1", "ida")
    assert ("enable-linger" in said, "crontab" in said) == (True, False)
    timer = machine.json("-C ~/w backup", "ida")["timer"]
    assert "*-*-* 00:00:00" in machine.property(timer, "TimersCalendar", "ida")
    machine.sh("loginctl enable-linger ida")
    machine.sh("cd; wardfs move w moved; echo later >> moved/MEMORY.md", "ida")
    machine.sh("mv ~/.config/wardfs ~/away", "ida")  # the timer needs no key of the owner's
    miss_a_day(machine, timer)
    machine.until(f"{count}2", "ida")
    machine.sh("mv ~/away ~/.config/wardfs", "ida")
    machine.sh(f'cd; wardfs recover "$(ls -d {shlex.quote(folder)}/* | tail -1)" again', "ida")
    machine.sh("cd; grep later again/MEMORY.md; wardfs unprotect moved", "ida")
    assert machine.sh("find ~/.config/systemd -name 'wardfs-backup*'", "ida") == ""
    assert machine.property(timer, "ActiveState", "ida") == "inactive"


def test_a_system_wards_timer_keeps_the_last_few_and_a_failure_is_an_alert(machine):
    machine.protect("/srv/w")
    timer = machine.json("-C /srv/w backup --every 6h --keep 2 /srv/backups")["timer"]
    assert "*-*-* 00/6:00:00" in machine.property(timer, "TimersCalendar")
    service = timer.replace(".timer", ".service")
    machine.sh(f"systemd-analyze verify {timer}; for n in 1 2; do systemctl start {service}; done")
    assert len(machine.sh("ls -A /srv/backups").split()) == 2
    machine.fails("ls /srv/backups", "agent")
    machine.fails(f"mv /srv/backups /srv/away; systemctl start {service}")
    machine.until("grep 'ALERT.*a backup failed' /var/lib/wardfs/system/wards/*/daemon.log")
    machine.sh("wardfs -C /srv/w backup --every never; wardfs -C /srv/w verify")
    assert machine.sh("find /etc/systemd/system -name 'wardfs-backup*'") == ""
    assert machine.sh("systemctl --failed --no-legend") == ""
