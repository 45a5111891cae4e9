"""The steps of an update, its policy, and the change to the spare key."""

import json
import os
import pty
import re
import socket
import time
from contextlib import closing

import pytest

from pseudo_terminal import Terminal
from rehearsal import LIVE, NEW, OLD, ROTATED, TIMEOUT_S, resign


def test_check_download_apply_and_roll_back(machine, publisher):
    assert machine.status("update") == "available"
    assert LIVE not in publisher.server.requests and machine.files() == {"prism"}
    assert machine.status("update", "download") == "downloaded"
    assert machine.serial() == OLD

    inode = machine.binary.stat().st_ino
    code, output = machine.run("unshare", "-rn", machine.binary, "update", "apply")
    assert code == 0 and "is installed" in output
    assert machine.serial() == NEW and machine.binary.stat().st_ino != inode
    assert machine.files() == {"prism", "prism.previous"}

    assert machine.status("update", "rollback") == "rolled-back"
    assert machine.serial() == OLD
    assert "no earlier binary" in machine.prism("update", "rollback")[1]
    assert machine.status("upgrade", "--if-idle") == "skipped"
    assert machine.status("upgrade") == "updated"


def test_the_file_is_synced_before_the_rename_and_the_folder_after(machine):
    trace = ["strace", "-y", "-e", "trace=fsync,/^rename"]
    # With TMPDIR nowhere, the download can only have been staged beside the binary.
    output = machine.run(*trace, machine.binary, "upgrade", env={"TMPDIR": "/nowhere"})[1]
    order = r'fsync\(\d+<\S+/\.prism\.next>\).*\.prism\.next", .*/prism".*fsync\(\d+<\S+/bin>\)'
    assert re.search(order, output), output


def test_an_update_through_a_link_replaces_the_file_and_keeps_its_mode(machine):
    (machine.home / "link").symlink_to(machine.binary)
    machine.binary.chmod(0o750)
    assert machine.run(machine.home / "link", "upgrade")[0] == 0
    assert (machine.home / "link").is_symlink() and machine.serial() == NEW
    assert machine.binary.stat().st_mode & 0o777 == 0o750


def test_a_download_that_changed_on_disk_is_not_applied(machine):
    machine.status("update", "download")
    with (machine.binary.parent / ".prism.next").open("ab") as staged:
        staged.write(b"\0")
    assert machine.prism("update", "apply")[0] == 2
    assert machine.serial() == OLD


def test_a_release_that_was_seen_bars_the_one_before_it(machine, publisher):
    machine.status("update")
    publisher.server.publish(publisher.old)
    code, output = machine.prism("update")
    assert code == 1 and f"serial is {OLD}, and {NEW} is already known" in output


def test_a_pinned_date_does_not_revive_an_expired_manifest_and_renewing_does(machine, publisher):
    resign(publisher, expires="2026-01-01T00:00:00.000Z")
    assert "expired" in machine.prism("upgrade", env={"PRISM_TODAY": "2025-12-01"})[1]
    names = ["manifest.txt", "manifest.txt.minisig"]
    for name in names:
        (machine.home / name).write_bytes(publisher.server.files[name])
    assert (
        machine.prism("release", "renew", ".", "--serial", NEW, "--key", publisher.current)[0] == 0
    )
    publisher.server.files |= {name: machine.home / name for name in names}
    assert machine.status("upgrade") == "updated"


def test_the_spare_key_takes_over_from_a_stolen_one(machine, publisher):
    resign(publisher, serial=99990101000000)
    assert machine.status("update") == "available"

    publisher.server.publish(publisher.rotated)
    assert machine.status("update") == "available"
    resign(publisher, serial=99990101000001)
    assert "a key that the spare has replaced" in machine.prism("upgrade")[1]

    publisher.server.publish(publisher.rotated)
    assert machine.status("upgrade") == "updated"
    assert machine.serial() == ROTATED
    resign(publisher, publisher.next_spare, serial=ROTATED + 1)
    assert machine.status("update") == "available"


def test_an_old_installer_crosses_the_rotation(bare, publisher):
    publisher.server.publish(publisher.rotated)
    assert bare.install()[0] == 0
    assert bare.serial() == ROTATED


@pytest.mark.parametrize(
    "policy, status, downloads",
    [("off", "skipped", 0), ("notify", "available", 0), ("download", "downloaded", 1)],
)
def test_a_scheduler_goes_as_far_as_the_policy(machine, publisher, policy, status, downloads):
    machine.status("update", "auto", policy)
    assert machine.status("update", "--if-idle") == status
    assert publisher.server.requests.count(LIVE) == downloads
    assert bool(publisher.server.requests) == (policy != "off")
    assert machine.serial() == OLD


def test_a_scheduler_checks_once_a_day_whichever_way_the_clock_moved(machine, publisher):
    for checks, then in enumerate(["2026-01-01T23:59:59.000Z", "2999-01-01T00:00:00.000Z", ""], 1):
        assert "is available" in machine.prism("update", "--if-idle")[1]
        assert machine.prism("update", "--if-idle") == (0, "")
        assert publisher.server.requests.count("manifest.txt") == checks
        machine.state.write_text(
            json.dumps(json.loads(machine.state.read_text()) | {"checked": then})
        )


def test_offline_a_scheduler_is_silent_and_a_person_is_told(machine):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"https://127.0.0.1:{closed.getsockname()[1]}"
        machine.status("update", "auto", "apply", "--base-url", url)
        assert machine.prism("update", "--if-idle") == (0, "")
        code, output = machine.prism("update")
    assert code == 2 and f"could not reach {url}" in output


def test_a_scheduler_is_told_of_a_refusal(machine, publisher):
    resign(publisher, publisher.stranger)
    code, output = machine.prism("update", "--if-idle")
    assert code == 1 and "another key" in output


def test_the_swap_waits_for_a_running_prism_and_then_needs_no_network(machine, publisher):
    machine.status("update", "auto", "apply")
    os.mkfifo(machine.home / "pipe")
    running = machine.start(machine.binary, "verify", "pipe")
    # This open returns once the other end has been opened.
    with (machine.home / "pipe").open("w"):
        assert machine.status("update", "--if-idle") == "waiting"
        assert machine.serial() == OLD
    running.communicate(timeout=TIMEOUT_S)
    publisher.server.requests.clear()
    assert machine.status("update", "--if-idle") == "updated"
    assert machine.serial() == NEW and publisher.server.requests == []


def at_a_terminal(machine):
    """Run a command, and return what it wrote to the terminal on standard error."""
    ours, theirs = pty.openpty()
    assert machine.prism("pubkey", stderr=theirs)[0] == 0
    os.write(theirs, b"$")
    written = b""
    while not written.endswith(b"$"):
        written += os.read(ours, 4096)
    os.close(ours), os.close(theirs)
    return written.decode().removesuffix("$")


@pytest.mark.parametrize("policy, news", [("notify", "is available"), ("apply", "is installed")])
def test_commands_at_a_terminal_follow_a_policy_once_it_is_saved(machine, policy, news):
    assert at_a_terminal(machine) == "" and not machine.state.exists()
    machine.status("update", "auto", policy)
    assert at_a_terminal(machine) == ""
    deadline = time.monotonic() + TIMEOUT_S
    while not json.loads(machine.state.read_text())["notice"]:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert machine.serial() == (NEW if policy == "apply" else OLD)
    assert news in at_a_terminal(machine)
    assert at_a_terminal(machine) == ""


def test_damaged_state_stops_updates_and_nothing_else(machine):
    machine.status("update", "auto", "notify")
    machine.state.write_text("{")
    code, output = machine.prism("upgrade")
    assert code == 2 and "update.json" in output
    assert at_a_terminal(machine) == "" and machine.serial() == OLD


def test_an_address_that_is_not_https_is_neither_used_nor_saved(machine, publisher):
    url = publisher.url.replace("https", "http")
    for words in [["upgrade"], ["update", "auto", "apply"]]:
        code, output = machine.prism(*words, "--base-url", url)
        assert code == 2 and "not an https:// address" in output
    assert not machine.state.exists()


def test_a_chat_upgrades_in_place_and_keeps_its_session_and_its_draft(machine):
    command = [machine.binary, "--provider=mock"]
    with closing(Terminal(command, machine.home, machine.env)) as chat:
        chat.at_prompt()
        chat.send("Remember this", "session so far")
        chat.send("/update auto notify", "Updates: notify")
        chat.send("/update", "is available")
        chat.press("/upgrade\runsent")
        chat.expect("Restarted")
        chat.at_prompt("› unsent")
        chat.send("\x15/version", f"release {NEW}")
        chat.send("/rewind", "1 Remember this")
