# Builds a wheel for each platform, and the sdist. Each is installed and run, and all must give the same results.
# A tag also makes a draft release of them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: linux-x86_64, runner: ubuntu-24.04, target: x86_64 }
          - { name: linux-aarch64, runner: ubuntu-24.04-arm, target: aarch64 }
          - { name: macos-x86_64, runner: macos-15-intel, target: x86_64 }
          - { name: macos-aarch64, runner: macos-15, target: aarch64 }
          - { name: windows-x86_64, runner: windows-2025, target: x64 }
          - { name: sdist, runner: ubuntu-24.04 }
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Build the wheel
        if: matrix.name != 'sdist'
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          args: --release --locked --out dist
          manylinux: "2_28"
          rust-toolchain: stable
      - name: Build the sdist
        if: matrix.name == 'sdist'
        run: pipx run maturin sdist --out dist
      - name: Install it, and run the main jobs
        run: |
          python -m pip install dist/* pyarrow
          cd "$RUNNER_TEMP"
          textmill prepare sample
          python "$GITHUB_WORKSPACE/scripts/smoke.py" --write inputs
          python "$GITHUB_WORKSPACE/scripts/smoke.py" inputs | tee results
      - name: Check the tag against the version
        if: github.ref_type == 'tag'
        run: test "$(textmill --version)" = "textmill ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v7
        with:
          name: dist-${{ matrix.name }}
          path: dist
          if-no-files-found: error
      - uses: actions/upload-artifact@v7
        with:
          name: results-${{ matrix.name }}
          path: ${{ runner.temp }}/results
          if-no-files-found: error

  release:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
      - name: Compare the platforms' results
        run: diff --from-file results-*/results
      - name: Make a draft release
        if: github.ref_type == 'tag'
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes dist-*/*
