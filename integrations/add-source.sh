#!/usr/bin/env bash
# Gives the toolchain of the current folder the source of std, which a CI runner's lacks.
set -euo pipefail
command -v rustup > /dev/null || exit 0
# This installs a toolchain that the project pins. Older versions of rustup do so on first use.
rustc --version > /dev/null 2>&1 || rustup toolchain install --no-self-update
sysroot=$(rustc --print sysroot)
if [[ -z ${RUST_SRC_PATH:-} && ! -d $sysroot/lib/rustlib/src/rust/library && ! -d $sysroot/share/doc/rust/html/src ]]; then
  rustup component add rust-src
fi
