"""The chat at a pseudo-terminal: typing, streaming, questions, and being killed."""

import base64
import json
import os
import re
import signal
import termios

import pytest

from chat_rig import STALL
from pseudo_terminal import CTRL_C, ENTER, UP

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQ=="
)
EDIT = ("edit", {"path": "notes.txt", "old_string": "milk", "new_string": "tea"})


@pytest.mark.parametrize("columns", [80, 200])
def test_a_turn_shows_thinking_markdown_tools_and_a_receipt_a_round(chat, model, live, columns):
    answer = "# Notes\n\n- It says **milk**, in `notes.txt`. " + "And more. " * 30
    table = "\n\n| item | n |\n|---|---|\n| milk | 12 |\n\n```sh\n# not a heading\n```"
    model.says(("thinking", "Let me look."), ("read", {"path": "notes.txt"}))
    model.says(answer + table)
    terminal = chat(columns=columns)
    terminal.send("What do I need?", "session so far: 2 calls")
    lines = terminal.lines()
    for line in ["Let me look.", "→ read notes.txt", "Notes", "milk  12", "  # not a heading"]:
        assert line in lines
    bullet = next(at for at, line in enumerate(lines) if line.startswith("• It says milk, in"))
    assert re.fullmatch(r"  (And|more\.)( And| more\.)*", lines[bullet + 1])
    rounds = re.findall(
        r"round \d · in 1,000 · out 100 · (\w+) · \$0.0045\W+(rcp_\w+)", terminal.text()
    )
    calls = json.loads(live("calls", "--json"))["calls"]
    assert rounds == list(zip(["tool_use", "end_turn"], [it["id"] for it in calls], strict=True))


def test_the_editor_has_history_several_lines_paste_and_completion(chat, model):
    terminal = chat()
    for keys, sent in [
        ("one\\\rtwo\x1b\rthree", "one\\ntwo\\nthree"),
        ("\x1b[200~/quit is\rpasted\x1b[201~\x01\x1b[A!", "!/quit is\\npasted"),
        ("see @no\t", "Buy milk"),
    ]:
        model.says("Done.")
        terminal.send(keys, "session so far")
        assert sent in json.dumps(model.requests[-1]["messages"][-1])
    terminal.press(":vers\t")
    terminal.at_prompt("› :version")
    terminal.send("", "live build")
    terminal.press("/mode acc\t\r")
    terminal.at_prompt("accept-edits ›")
    terminal.press("\x1b[Z")
    terminal.at_prompt("plan ›")
    terminal.press("draft")
    terminal.at_prompt("plan › draft")
    terminal.press(CTRL_C)
    terminal.at_prompt("plan ›")
    terminal.press(CTRL_C)
    assert terminal.exit_status() == 0 and "prism --resume ses_" in terminal.text()
    assert termios.tcgetattr(terminal.fd)[3] & termios.ECHO
    again = chat()
    again.press(UP + UP)
    again.at_prompt("› :version")


def test_typing_goes_on_in_a_stalled_stream_and_ctrl_c_keeps_the_session(chat, model, live):
    model.says("So far", STALL)
    terminal = chat()
    terminal.send("Go", "So far")
    terminal.send("Faster", "at its next turn")
    terminal.press("half a thought")
    terminal.expect("› half a thought")
    terminal.press(CTRL_C)
    terminal.expect("Stopped.")
    terminal.at_prompt("  half a thought")
    assert re.search(r"partial · \$[\d.]+ \(estimated\)\W+rcp_", terminal.text())
    model.says("Done.")
    terminal.send("", "session so far: 2 calls")
    assert all(it in model.heard() for it in ["Go", "So far", "Faster\\nhalf a thought"])
    assert json.loads(live("verify", "--json"))["receipts"] == 2


def test_a_question_shows_the_diff_and_takes_nothing_from_the_draft(chat, model, app):
    model.says("Hm", STALL, EDIT)
    terminal = chat()
    terminal.send("Change it", "Hm")
    terminal.press("y")
    terminal.expect("› y")
    model.go.release()
    terminal.at_prompt("allow? ›")
    assert {"-Buy milk", "+Buy tea"} <= set(terminal.lines())
    terminal.press(ENTER)
    for reply in (EDIT, ("edit", EDIT[1] | {"old_string": "Buy"}), "Done."):
        model.says(reply)
    terminal.send("Not yet", "needs your yes")
    terminal.at_prompt("allow? ›")
    assert (
        "The user said no. Not yet" in model.heard() and "milk" in (app / "notes.txt").read_text()
    )
    terminal.send("a", "session so far")
    terminal.at_prompt("› y")
    assert (app / "notes.txt").read_text() == "tea tea\n"


def test_a_command_that_was_not_followed_says_so_and_ctrl_c_withdraws_the_question(
    chat, model, app
):
    model.says(("bash", {"command": "eval 'touch made'"}))
    model.says(("ask_user", {"question": "Which?", "option_1": "Tea", "option_2": "Milk"}))
    terminal = chat("--allow=execute")
    terminal.send("Go", "NOT ANALYSED: ")
    terminal.at_prompt("allow? ›")
    terminal.press(CTRL_C)
    terminal.at_prompt()
    terminal.send("/retry", "2. Milk")
    terminal.at_prompt("answer ›")
    model.says("Done.")
    terminal.send("2", "Done.")
    assert not (app / "made").exists() and "Milk" in json.dumps(model.requests[-1]["messages"][-1])


def test_no_escape_sequence_of_a_model_a_tool_or_a_file_reaches_the_terminal(chat, model, app):
    evil = "\x1b]52;c;EVIL\x07 \x1b[31;4;9m \x9b2J \u202e &#27;[5;7m"
    (app / "notes.txt").write_text(evil)
    (app / "no\x1b[5;7m").write_text("")
    model.says(
        ("thinking", evil),
        f"{evil}\n`{evil}`\n| {evil} |\n```\n{evil}\n```",
        ("read", {"path": "notes.txt"}),
    )
    model.says((evil, {}), ("todo", {"todos": [{"content": evil, "status": "pending"}]}))
    model.says(("write", {"path": "notes.txt", "content": evil + "!"}))
    model.says(("bash", {"command": f"echo '{evil}'"}))
    model.says(("exit_plan", {"plan": evil}))
    terminal = chat()
    terminal.send("/display tools full", "thinking on")
    terminal.send("Go", "needs your yes")
    for expected in ["needs your yes", "/approve"]:
        terminal.at_prompt("allow? ›")
        terminal.send("y", expected)
    for line, expected in [("/diff", "+1 -1"), ("/tool 1 all", "Call 1"), ("/todos", "[ ]")]:
        terminal.send(line, expected)
    terminal.press("@no\t")
    terminal.expect("@notes.txt")
    terminal.press("\x1bv")
    terminal.expect("q leaves")
    assert b"EVIL" in terminal.raw
    for sequence in ["\x1b]52", "\x07 ", "\x1b[31;4;9m", "\x9b", "\u202e", "\x1b[5;7m"]:
        assert sequence.encode() not in terminal.raw


def test_the_transcript_and_the_latest_call_keep_the_draft(chat, model):
    model.says(("ls", {}))
    model.says("\n".join(f"line {n}" for n in range(100)))
    terminal = chat()
    terminal.send("The first words", "session so far")
    terminal.press("a draft\x1bt")
    terminal.expect("Call 1 of 1: ls")
    terminal.press("\x1bv")
    terminal.expect("q leaves")
    terminal.press("g")
    terminal.until(lambda: "› The first words" in "".join(terminal.screen.display))
    terminal.press("q")
    terminal.until(lambda: b"\x1b[?1049l" in terminal.raw and terminal.lines()[-1] == "› a draft")


def test_attachments_are_known_by_their_bytes(chat, model, app, tmp_path):
    (app / "a photo.txt").write_bytes(PNG)
    (app / "data.png").write_text("Größe", encoding="utf-16")
    (app / "blob").write_bytes(bytes(9))
    (app / ".env").write_text("hidden")
    (tmp_path / "outside.txt").write_text("far away")
    (tmp_path / "xclip").write_text(f"#!/bin/sh\ncat '{app}/a photo.txt'\n")
    (tmp_path / "xclip").chmod(0o755)
    terminal = chat("--deny=.env", PATH=f"{tmp_path}:{os.defpath}")
    for line, refusal in [("@blob", "neither text nor"), ("@.env", "a deny rule hides it")]:
        terminal.send(line, refusal)
        terminal.at_prompt(f"› {line}")
        terminal.press(CTRL_C)
        terminal.at_prompt()
    model.says("Done.")
    terminal.send(
        '@"a photo.txt" @data.png, @. @clipboard me@notes.txt\x1b\r@../outside.txt',
        "session so far",
    )
    blocks = model.requests[0]["messages"][0]["content"]
    assert [it["type"] for it in blocks] == ["text", "image", "text", "text", "image"]
    assert "Größe" in blocks[2]["text"] and "blob" in blocks[3]["text"]
    assert not any(it in model.heard() for it in [".env", "far away", "Buy milk"])


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGHUP])
def test_a_killed_chat_loses_no_finished_turn_and_no_receipt(chat, model, live, how):
    model.says("The first answer.")
    model.says("So far", STALL)
    terminal = chat()
    terminal.send("One", "session so far")
    terminal.send("Two", "So far")
    os.kill(terminal.pid, how)
    terminal.exit_status()
    again = chat("--resume")
    model.says("Done.")
    again.send("Three", "session so far: 3 calls")
    assert "The first answer." in model.heard()
    again.send("/cost", "prism sessions ses_")
    session = re.search(r"prism sessions (ses_\w+)", again.text())[1]
    totals = json.loads(live("sessions", session, "--json"))["totals"]
    assert totals["calls"] == 3 and totals["unpriced"] == (how == signal.SIGKILL)
    assert f"This session: ${totals['money']['USD']['charged']}" in again.text()


def test_a_restart_keeps_the_session_its_mode_and_the_draft(chat, model):
    model.says("So far", STALL, "and the end.")
    terminal = chat()
    terminal.send("/mode accept-edits", "accept-edits:")
    terminal.send("/selfprompt after 1h Later", "Schedule 1")
    terminal.send("One", "So far")
    terminal.send("/restart", "when this run ends")
    terminal.press("unsent")
    terminal.expect("› unsent")
    model.go.release()
    terminal.expect("Restarted")
    terminal.at_prompt("accept-edits › unsent")
    model.says("Done.")
    terminal.send("", "session so far: 2 calls")
    assert "and the end." in model.heard()
    terminal.send("/selfprompt list", ": Later")


def test_a_restart_or_a_start_with_no_route_never_moves_a_session_to_another(chat, model):
    first = chat(route=["--provider=mock"])
    first.send("Private", "session so far")
    first.send("/quit", "Resume it with")
    first.exit_status()
    cloud = {"ANTHROPIC_API_KEY": "sk-ant-unused"}
    second = chat("--resume", route=[], **cloud)
    second.send("/restart", "Restarted")
    second.at_prompt()
    second.send("More", "You said: More")
    second.send("/quit", "Resume it with")
    second.exit_status()

    model.says("Done.")
    for flags, how in [([], {}), (["--resume"], {"route": []})]:
        terminal = chat(*flags, **how)
        terminal.send("Private", "there is no upstream" if how else "session so far")
        terminal.at_prompt()
        terminal.send("/quit", "Resume it with")
        terminal.exit_status()
    with pytest.raises(AssertionError, match="route was"):
        chat("--resume", route=[], **cloud)


def test_a_question_waits_for_a_pause_in_the_typing(chat, model, app):
    model.says(STALL, EDIT)
    model.says("Done.")
    terminal = chat()
    terminal.press("Go\r")
    terminal.until(lambda: model.requests)
    terminal.press("the dat")
    terminal.expect("› the dat")
    model.go.release()
    terminal.expect("round 1")
    terminal.press("a\r")
    terminal.expect("needs your yes")
    assert "› the data" in terminal.text() and (app / "notes.txt").read_text() == "Buy milk\n"


def test_a_signal_ends_the_chat_while_the_transcript_is_open(chat, model):
    model.says("Done.")
    terminal = chat()
    terminal.send("Go", "session so far")
    terminal.send("/transcript", "q leaves")
    os.kill(terminal.pid, signal.SIGHUP)
    assert terminal.exit_status() == 130
    assert terminal.raw.rfind(b"\x1b[?1049l") > terminal.raw.rfind(b"\x1b[?1049h")


def test_a_paste_attaches_no_dot_file(chat, model, app):
    (app / ".env").write_text("hunter2")
    model.says("Done.")
    chat().send("\x1b[200~see @.env\rand @notes.txt\x1b[201~", "session so far")
    assert "Buy milk" in model.heard() and "hunter2" not in model.heard()
