#!/usr/bin/env bash
# Usage: release/build.sh FOLDER TARGET BUILD...
# Builds each BUILD (auditor, live) for TARGET into FOLDER, with the list of its dependencies.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=release/stamp.sh
. release/stamp.sh

[ $# -ge 3 ] || fail "usage: release/build.sh FOLDER TARGET BUILD..."
folder=$1 target=$2
shift 2
[ -z "$(git status --porcelain --untracked-files=no)" ] ||
  fail "a release is of one commit, and there are changes that aren't committed"

# Nothing of this machine or this moment may reach the binary. The last prefix that fits is used.
mkdir -p "$folder" "${CARGO_TARGET_DIR:=target}"
native() { (cd "$1" && if [[ $target == *windows* ]]; then cygpath -w "$PWD"; else pwd -P; fi); }
rust=() c=()
for map in "$(native .)=/prism" "$(native "${CARGO_HOME:-$HOME/.cargo}")=/cargo" \
  "$(native "$(rustc --print sysroot)")=/rust" "$(native "$CARGO_TARGET_DIR")=/target"; do
  rust+=("--remap-path-prefix=$map")
  c+=("'-ffile-prefix-map=$map'")
done
suffix=
case $target in
*windows*) suffix=.exe c=(-Brepro) rust+=(-Clink-arg=/Brepro -Ctarget-feature=+crt-static) ;;
*darwin*) export MACOSX_DEPLOYMENT_TARGET=13.0 ;;
esac
CARGO_ENCODED_RUSTFLAGS=$(IFS=$'\x1f' && echo "${rust[*]}")
export CARGO_ENCODED_RUSTFLAGS CFLAGS="${c[*]}" CC_SHELL_ESCAPED_FLAGS=1 SOURCE_DATE_EPOCH=1
export PRISM_SOURCE=${PRISM_SOURCE:-}
export CARGO_PROFILE_RELEASE_STRIP=symbols MSYS2_ENV_CONV_EXCL=CARGO_ENCODED_RUSTFLAGS

for build in "$@"; do
  case $build in
  auditor) features= ;;
  live) features=live ;;
  *) fail "there is no build named $build" ;;
  esac
  name=prism-$version-$build-$target
  select=(--locked --package prism-cli --features "$features" --target "$target")
  cargo build --release "${select[@]}"
  cp "$CARGO_TARGET_DIR/$target/release/prism$suffix" "$folder/$name$suffix"
  cargo tree "${select[@]}" --edges normal --prefix none --format '{p} | {l}' |
    sed -E 's/ \(\*\)$//; s/ \(.*\) \|/ |/; s/ \|//' | LC_ALL=C sort -u >"$folder/$name.dependencies.txt"
done
