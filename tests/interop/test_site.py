"""The site works in Chromium, and its check fails on each thing that can go out of date."""

import fcntl
import shutil
import sys
from pathlib import Path

import pytest

import site_visits
from conftest import Program, apart, built

REPOSITORY = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("visit", site_visits.VISITS)
def test_in_chromium(visit, tmp_path):
    chromium = shutil.which("chromium") or pytest.fail("install chromium", pytrace=False)
    visits = apart(tmp_path, sys.executable, site_visits.__file__)
    visits(visit, chromium, built("PRISM_SITE"), built("PRISM_AXE"))


class Checkout:
    """A copy of all that the builder may write to, beside links to the rest."""

    def __init__(self, scratch):
        self.root = scratch / "checkout"
        shutil.copytree(REPOSITORY / "site", self.root / "site")
        shutil.copy(REPOSITORY / "README.md", self.root)
        for path in REPOSITORY.iterdir():
            if path.name not in ("site", "README.md", "target"):
                (self.root / path.name).symlink_to(path)
        builder = built("PRISM_SITE_BUILDER")
        self.build = Program(scratch, builder, built("PRISM_SITE_BIN"), "--root", self.root)

    def read(self, path):
        return (self.root / path).read_text()

    def replace(self, path, old, new):
        assert old in self.read(path)
        (self.root / path).write_text(self.read(path).replace(old, new, 1))

    def append(self, path, text):
        with (self.root / path).open("a") as file:
            file.write(f"\n{text}\n")


def test_the_check_names_everything_that_is_out_of_date_and_rewrites_nothing(tmp_path):
    checkout, page = Checkout(tmp_path), "site/docs/meters.md"
    checkout.replace("README.md", "✗ Overbilled by $2.16", "✗ Overbilled by $2.17")
    checkout.append("README.md", "[a](site/docs/verify.md#gone) [b](gone.txt)")
    checkout.append(page, "[a](gone.md) [b](usage.md#gone) [c](#nowhere)")
    checkout.append(page, "![a](https://example.invalid/picture.png) `prism card burn`")
    checkout.append(page, "```sh\ncat x | prism usage [--bye model]\n```")
    checkout.append(page, "```console\n$ prism verify receipts.jsonl | head -n 1\n```")
    checkout.append("site/docs/unlisted.md", "# Unlisted")
    checkout.replace("site/site.toml", "[manual.Audit]", '[manual.Audit]\nremoved = "Removed"')
    checkout.replace("site/landing/ja.toml", 'link = "料金表"', "")
    checkout.replace("site/landing/es.toml", 'copy = "Copiar"', 'copy = ""\nold = "Viejo"')

    result = checkout.build.run("--check")
    assert result.returncode == 1
    for problem in (
        "the transcript is out of date",
        "-✗ Overbilled by $2.17 (synthetic)\n+✗ Overbilled by $2.16",
        "README.md: dead anchor: manual/verify.html#gone",
        "dead link: gone.txt",
        "dead link: gone.md",
        "meters.html: dead anchor: ../manual/usage.html#gone",
        "meters.html: dead anchor: #nowhere",
        "a request to the outside: https://example.invalid/picture.png",
        "`prism card` has no command `burn`",
        "`prism usage` has no option `--bye`",
        "exits 3, not 0",
        "unlisted.md: not in the navigation",
        "the navigation lists removed",
        "ja.toml: blocks.models.link is not translated",
        "es.toml: ui.copy is not translated",
        "es.toml: ui.old has no original",
    ):
        assert problem in result.stderr
    assert "$2.17" in checkout.read("README.md")


def test_a_build_rewrites_stale_transcripts_and_fills_in_new_ones(tmp_path):
    checkout, page = Checkout(tmp_path), "site/docs/getting-started.md"
    committed = checkout.read(page)
    checkout.replace(page, "   ✓ Verified 287 receipts\n", "   ✓ Verified 1\n   and more\n")
    fresh = "```console varies\n$ echo '<b>' $HOME $PRISM_TODAY\n$ prism pubkey\n```"
    checkout.replace(page, "# Getting started\n", "\ufeff# Getting started\r\n")
    checkout.append("site/docs/meters.md", fresh)

    checkout.build()
    assert checkout.read(page) == committed
    assert "\n<b> ~ 20" in checkout.read("site/docs/meters.md")
    assert "\nssh-ed25519 AAAA" in checkout.read("site/docs/meters.md")
    assert "&lt;b&gt; ~ 20" in checkout.read("target/site/manual/meters.html")
    # The key is another one in each run.
    checkout.build("--check")


def test_what_a_page_leaves_running_ends_with_it(tmp_path):
    checkout, lock = Checkout(tmp_path), tmp_path / "lock"
    held = f"$ flock {lock} sleep 100 &\n$ while flock -n {lock} true; do sleep 0.1; done"
    checkout.append("site/docs/meters.md", f"```console\n{held}\n```")
    checkout.build("--check")
    with lock.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_pasted_output_is_refused(tmp_path):
    checkout = Checkout(tmp_path)
    checkout.append("site/docs/meters.md", "```text\n✓ Verified 287 receipts\n```")
    result = checkout.build.run("--check")
    assert (result.returncode, "pasted output" in result.stderr) == (1, True)
