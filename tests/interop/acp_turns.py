"""Prompts, their ends and their receipts, as the SDK's client sees them."""

import asyncio
import base64
import json
import signal
from decimal import Decimal

import acp
import pytest

from acp_rig import serving
from agent_mock import Mock
from headless_runs import router  # noqa: F401

MOCK = "--provider=mock"
KEY = {"PRISM_UPSTREAM_KEY": "not-a-real-key"}
PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(20)).decode()


async def test_a_turns_meta_agrees_with_verify_and_sessions(editor):
    async with editor.session(MOCK):
        spent = (await editor.say('read_file {"path": "a"}')).field_meta["prism"]
    assert editor.process.returncode == 0
    verified = editor.json("verify")
    assert (verified["ok"], verified["signatures"], verified["receipts"]) == (True, "verified", 2)
    listed = editor.json("sessions", editor.id)
    assert [it["id"] for it in listed["calls"]] == spent["receipts"]
    assert listed["totals"] == spent["totals"] and spent["totals"]["synthetic"] == 2


async def test_each_turn_has_its_own_cost_as_a_decimal_string(editor, model):
    async with editor.session(*model.flags, **KEY):
        for _ in range(2):
            model.says("Hi")
            charged = (await editor.say("Hi")).field_meta["prism"]["totals"]["money"]["USD"][
                "charged"
            ]
            # 1,000 tokens in at $3 a million, and 100 out at $15.
            assert isinstance(charged, str) and Decimal(charged) == Decimal("0.0045")


async def test_thinking_is_a_thought(editor):
    with serving(Mock()) as mock:
        async with editor.session("--upstream", f"{mock.url}/v1", "--provider=anthropic", **KEY):
            await editor.say("Hello")
    assert (editor.text("agent_thought_chunk"), editor.text()) == ("Hm.", "Done.")


@pytest.mark.parametrize(
    ("text", "thought", "answer"),
    [
        ("\n<think>a < é</t></think>\n\nUse <think>", "a < é</t>", "Use <think>"),
        ("<think>cut off</thi", "cut off</thi", ""),
        (" <thing> <think>x</think>", "", " <thing> <think>x</think>"),
        ("<thi", "", "<thi"),
    ],
)
async def test_think_tags_are_found_wherever_a_chunk_ends(editor, model, text, thought, answer):
    async with editor.session(*model.flags, **KEY):
        for chunks in [text, *([text[:at], text[at:]] for at in range(1, len(text)))]:
            model.says(*chunks)
            await editor.say("Hello")
            assert (editor.text("agent_thought_chunk"), editor.text()) == (thought, answer)


async def test_attachments_reach_the_model_and_bad_ones_are_refused(editor, model):
    model.says("Seen")
    async with editor.session(*model.flags, **KEY):
        for block, cause in [
            (acp.image_block("AAAA", "image/png"), "not a PNG"),
            (acp.image_block("?", "image/png"), "not base64"),
            (acp.audio_block("AAAA", "audio/wav"), "nothing else"),
            (acp.resource_block(acp.embedded_blob_resource("file:///a.bin", "AP8=")), "a.bin"),
            ("x" * (4 << 20) + "x", "4 MiB"),
        ]:
            with pytest.raises(acp.RequestError, match=cause):
                await editor.say(block)
        await editor.say(
            acp.image_block(PNG, "image/jpeg"),
            " ",
            acp.resource_block(acp.embedded_text_resource("file:///a.rs", "fn a() {}")),
            acp.resource_link_block("b.rs", "file:///b.rs"),
        )
    [[message]] = [it["messages"] for it in model.requests]
    image, resource, link = message["content"]
    assert image["source"] == {"type": "base64", "media_type": "image/png", "data": PNG}
    assert "file:///a.rs" in resource["text"] and "fn a() {}" in resource["text"]
    assert link["text"] == "[b.rs](file:///b.rs)"


async def test_a_cut_answer_and_a_refusal_have_their_stop_reasons(editor, model):
    async with editor.session(*model.flags, **KEY):
        for stop in ["refusal", "max_tokens", "refusal", "end_turn"]:
            model.says("Well", stop=stop)
            assert (await editor.say(f"Ends in {stop}")).stop_reason == stop
    history = json.dumps(model.requests[-1]["messages"])
    assert "Ends in max_tokens" in history and "Ends in refusal" not in history


async def test_a_limit_is_named(editor):
    async with editor.session(MOCK, "--max-turns=1"):
        assert (await editor.say('read_file {"path": "a"}')).stop_reason == "max_turn_requests"
    assert "the limit of 1 turn is reached" in editor.text()


async def test_a_retry_is_shown_and_a_failure_is_an_error_with_its_receipts(editor, model):
    async with editor.session(*model.flags, **KEY):
        model.steps.append(400)
        with pytest.raises(acp.RequestError, match="out of cheese") as failure:
            await editor.say("Hello")
        [receipt] = failure.value.data["_meta"]["prism"]["receipts"]
        editor.prism("why", receipt)
        model.steps.append(529)
        model.says("At last")
        assert (await editor.say("Hello")).stop_reason == "end_turn"
    assert "starts again" in editor.text() and editor.text().endswith("At last")


@pytest.mark.parametrize("how", ["cancel", "eof", signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
async def test_a_call_that_is_cut_off_has_its_receipt(editor, model, how):
    model.says("So far", stop=None)
    async with editor.session(*model.flags, **KEY):
        turn = asyncio.create_task(editor.say("Hello"))
        await editor.has_spoken.wait()
        if how == "cancel":
            await editor.agent.cancel(editor.id)
        elif how == "eof":
            editor.process.stdin.close()
        else:
            editor.process.send_signal(how)
        answer = await turn
        if how != "cancel":
            assert await editor.process.wait() == (0 if how == "eof" else 130)
    assert answer.stop_reason == "cancelled"
    listed = editor.json("sessions", editor.id)
    assert [it["id"] for it in listed["calls"]] == answer.field_meta["prism"]["receipts"]
    assert listed["totals"]["partial"] == 1


async def test_a_late_cancel_is_dropped(editor):
    async with editor.session(MOCK):
        for _ in range(100):
            await editor.agent.cancel(editor.id)
            assert (await editor.say("Hello")).stop_reason == "end_turn"


async def test_sessions_run_at_once_and_a_cancel_stops_only_its_own(editor, model):
    async with editor.session(*model.flags, **KEY):
        model.says("So far", stop=None)
        slow = asyncio.create_task(editor.say("Hello"))
        await editor.has_spoken.wait()
        others = [(await editor.agent.new_session(str(editor.cwd))).session_id for _ in range(8)]
        for other in others:
            model.says("Hi")
            await editor.agent.cancel(other)
        answers = await asyncio.gather(*(editor.say("Hello", session=it) for it in others))
        assert {it.stop_reason for it in answers} == {"end_turn"} and not slow.done()
        assert sorted(it["session"] for it in editor.updates) == sorted(others)
        await editor.agent.cancel(editor.id)
        assert (await slow).stop_reason == "cancelled"
    assert [it["receipts"] for it in editor.json("verify")["chains"]] == [9]


async def test_a_loaded_session_is_replayed_and_goes_on(editor, model):
    editor.buffers[f"{editor.cwd}/a"] = "Buy milk"
    async with editor.session(MOCK):
        await editor.call("read_file", path="a")
    said = editor.text()
    async with editor.running(*model.flags, **KEY):
        with pytest.raises(acp.RequestError, match="is a session in"):
            await editor.agent.load_session(str(editor.scratch), editor.id)
        for _ in range(2):
            editor.updates.clear()
            loaded = await editor.agent.load_session(str(editor.cwd), editor.id)
            kinds = ["user_message_chunk", "tool_call", "tool_call_update", "agent_message_chunk"]
            assert [it["sessionUpdate"] for it in editor.updates] == kinds
            assert editor.text() == said and loaded.modes.current_mode_id == "ask"
        model.says("Hi")
        await editor.say("Again")
    assert "Buy milk" in json.dumps(model.requests[0]["messages"])


@pytest.mark.parametrize(
    ("flags", "variable", "used"),
    [
        ([], "", "claude-haiku-4-5"),
        ([], "gpt-5.4", "gpt-5.4"),
        (["--model=gemini-2.5-pro"], "gpt-5.4", "gemini-2.5-pro"),
    ],
)
async def test_the_variables_name_a_router_and_a_model(editor, router, flags, variable, used):  # noqa: F811
    (url, theirs), home = router, editor.scratch / "home/prism"
    home.mkdir(parents=True)
    (home / "settings.toml").write_text('model = "claude-haiku-4-5"')
    async with editor.session(*flags, PRISM_BASE_URL=f"{url}/v1", PRISM_ACP_MODEL=variable):
        spent = (await editor.say("Hello")).field_meta["prism"]
    [call] = json.loads(theirs("sessions", editor.id, "--json"))["calls"]
    assert ([call["id"]], call["model"]) == (spent["receipts"], used)
    assert not (home / "receipts").exists()


async def test_the_api_key_goes_to_the_router(editor, model):
    seen = []

    class Recorder(model.RequestHandlerClass):
        def do_GET(self):
            seen.append(str(self.headers))
            self.send_error(401)

        do_POST = do_GET

    model.RequestHandlerClass = Recorder
    async with editor.session(PRISM_BASE_URL=model.flags[1], PRISM_API_KEY="the-router's-key"):
        with pytest.raises(acp.RequestError):
            await editor.say("Hello")
    assert "the-router's-key" in seen[0]
