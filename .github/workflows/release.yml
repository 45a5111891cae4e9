# Builds, signs and publishes the release of a tag. site/docs/releasing.md says what to set up.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: 1.95.0
  PRISM_RELEASE_KEYS: ${{ vars.PRISM_RELEASE_KEYS }}
  PRISM_SOURCE: ${{ github.server_url }}/${{ github.repository }}
  PRISM_RELEASE_URL: ${{ vars.PRISM_RELEASE_URL || format('{0}/{1}/releases/latest/download', github.server_url, github.repository) }}

jobs:
  build:
    strategy:
      matrix:
        # The containers fix the C compiler, and an older glibc than the runners have.
        include:
          - { target: x86_64-unknown-linux-gnu, builds: auditor live, runner: ubuntu-24.04, container: "rust:1.95.0-bookworm" }
          - { target: aarch64-unknown-linux-gnu, builds: auditor live, runner: ubuntu-24.04-arm, container: "rust:1.95.0-bookworm" }
          - { target: x86_64-unknown-linux-musl, builds: auditor, runner: ubuntu-24.04, container: "rust:1.95.0-bookworm" }
          - { target: aarch64-apple-darwin, builds: auditor live, runner: macos-15 }
          - { target: x86_64-apple-darwin, builds: auditor live, runner: macos-15-intel }
          - { target: x86_64-pc-windows-msvc, builds: auditor, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 90
    permissions:
      contents: read
      id-token: write
      attestations: write
    env:
      TARGET: ${{ matrix.target }}
      BUILDS: ${{ matrix.builds }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - if: matrix.container
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - if: contains(matrix.target, 'musl')
        run: apt-get update -qq && apt-get install -y -qq musl-tools
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET" --no-self-update
      - name: Build
        run: |
          read -ra builds <<<"$BUILDS"
          release/build.sh dist "$TARGET" "${builds[@]}"
      - name: Check that each binary is of the tag's version, and verifies the sample chain
        run: |
          for build in $BUILDS; do
            "dist/prism-${GITHUB_REF_NAME#v}-$build-$TARGET" verify fixtures/sample/receipts.jsonl \
              --keys fixtures/sample/keys.pub --heads fixtures/sample/head.txt
          done
      - uses: actions/attest-build-provenance@v3
        with:
          subject-path: dist/*
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.target }}
          path: dist/*
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    environment: release
    concurrency: manifest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v6
        with:
          path: dist
          merge-multiple: true
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - name: Sign, with the binary that has no network code
        env:
          SECRET: ${{ secrets.PRISM_RELEASE_SECRET }}
        run: |
          prism=dist/prism-${GITHUB_REF_NAME#v}-auditor-x86_64-unknown-linux-musl
          chmod +x "$prism"
          trap 'rm -f "$RUNNER_TEMP/key"' EXIT
          (umask 077 && printf '%s\n' "$SECRET" >"$RUNNER_TEMP/key")
          release/sign.sh dist "$prism" "$RUNNER_TEMP/key"
          "$prism" verify dist
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          # Clients follow the latest release, which a version like 1.0.0-rc.1 must not become.
          [[ $GITHUB_REF_NAME == *-* ]] && prerelease=true || prerelease=false
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes-file CHANGELOG.md \
            --prerelease="$prerelease"
