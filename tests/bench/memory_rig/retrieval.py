"""Which sessions a question finds, in LoCoMo (Maharana et al., ACL 2024; CC BY-NC 4.0).

A session is one entry: its date, then each turn's speaker, text and caption. Prism and the baseline
get the same text, and no other time. Recall is the share of a question's sessions in the top k.
"""

import json
import re
import shutil
import sqlite3
import statistics
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .client import environment, memory, serving

ROUTER = "http://127.0.0.1:5272"
Ranking = tuple[set[str], list[str]]


def sessions(talk: Any) -> dict[str, str]:
    def line(turn: Any) -> str:
        return f"{turn['speaker']}: {turn['text']} {turn.get('blip_caption', '')}".strip()

    return {
        name[len("session_") :]: "\n".join([talk[f"{name}_date_time"], *map(line, turns)])
        for name, turns in talk.items()
        if re.fullmatch(r"session_\d+", name)
    }


def questions(talk: Any) -> Iterator[tuple[str, set[str]]]:
    for it in talk["qa"]:
        if gold := set(re.findall(r"D:?(\d+):", " ".join(it["evidence"]))):
            yield it["question"], gold


def plain(talks: dict[str, Any]) -> Iterator[Ranking]:
    """FTS5 with Porter's stems, a table for each conversation, and any word of the question."""
    for talk in talks.values():
        db = sqlite3.connect(":memory:")
        db.execute("CREATE VIRTUAL TABLE t USING fts5(name UNINDEXED, text, tokenize = porter)")
        db.executemany("INSERT INTO t VALUES (?, ?)", sessions(talk).items())
        for question, gold in questions(talk):
            words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
            found = db.execute("SELECT name FROM t WHERE t MATCH ? ORDER BY rank LIMIT 10", [words])
            yield gold, [name for (name,) in found]


def searched(prism: str, env: dict[str, str], talks: dict[str, Any]) -> Iterator[Ranking]:
    has_model = "PRISM_EMBEDDING_MODEL" in env
    if has_model:
        memory(prism, env, "embed")
    with serving(prism, env) as client:
        for project, talk in talks.items():
            for question, gold in questions(talk):
                found = client.call("knowledge_search", query=question, project=project, limit=10)
                if found["embeddings"]["entries"] != found["searched"] * has_model:
                    raise RuntimeError(found["embeddings"])
                yield gold, [it["conversation_id"] for it in found["results"]]


def scores(found: Iterator[Ranking]) -> dict[str, float]:
    rankings = list(found)

    def recall(k: int) -> float:
        return statistics.mean(len(gold & set(it[:k])) / len(gold) for gold, it in rankings)

    firsts = (next((1 / n for n, s in enumerate(it, 1) if s in gold), 0) for gold, it in rankings)
    mrr = statistics.mean(firsts)
    return {"questions": len(rankings), "r5": recall(5), "r10": recall(10), "mrr": mrr}


@contextmanager
def router(full: str, model: str) -> Iterator[str]:
    folder = Path.home() / "models"
    folder.mkdir()
    shutil.copy(model, folder)
    env = environment("router", PRISM_MODEL_DIRS=str(folder))
    with subprocess.Popen([full, "serve"], env=env, stdout=subprocess.DEVNULL) as process:
        try:
            yield first_model(process)
        finally:
            process.terminate()


def first_model(process: subprocess.Popen[bytes]) -> str:
    while process.poll() is None:
        try:
            with urllib.request.urlopen(f"{ROUTER}/v1/models") as listed:
                return str(json.load(listed)["data"][0]["id"])
        except OSError:
            time.sleep(0.1)
    raise RuntimeError("the router did not start")


def compare(
    prism: str, corpus: str, model: str = "", full: str = ""
) -> dict[str, dict[str, float]]:
    talks = {it.stem: json.loads(it.read_text()) for it in sorted(Path(corpus).glob("*.json"))}
    env = environment("retrieval")
    with serving(prism, env) as client:
        for project, talk in talks.items():
            for name, text in sessions(talk).items():
                entry = {"project": project, "conversation_id": name, "summary": text}
                client.call("session_save_ledger", **entry)
    figures = {"plain FTS5": scores(plain(talks)), "words": scores(searched(prism, env, talks))}
    if model:
        with router(full, model) as name:
            env |= {"PRISM_BASE_URL": ROUTER, "PRISM_EMBEDDING_MODEL": name}
            figures["embeddings"] = scores(searched(prism, env, talks))
    return figures
