#!/usr/bin/env bash
# Installs this checkout's checker into ROOT/bin: the released binary if there is one, and otherwise a build.
# Usage: install.sh ROOT [URL of this checkout's release]
set -euo pipefail
mkdir -p -- "$1/bin"
root=$(cd -- "$1" && pwd)
release=${2:-}
# A project's choice of toolchain is for checking that project, and may be too old to build the checker.
cd -- "$(dirname -- "$0")/.."
unset RUSTUP_TOOLCHAIN RUSTFLAGS CARGO_ENCODED_RUSTFLAGS CARGO_BUILD_TARGET

case "$(uname -s) $(uname -m)" in
  "Linux x86_64") target=x86_64-unknown-linux-gnu ;;
  "Linux aarch64") target=aarch64-unknown-linux-gnu ;;
  "Darwin arm64") target=aarch64-apple-darwin ;;
  MINGW*" x86_64" | MSYS*" x86_64") target=x86_64-pc-windows-msvc ;;
  *) release= ;;
esac

if [[ -n $release ]]; then
  # A binary that needs a newer system than this one does not start.
  if curl --fail --silent --location --retry 2 "$release/cargo-det-check-$target.tar.gz" | tar -xz -C "$root/bin" 2> /dev/null &&
    "$root/bin/cargo-det-check" --version; then
    exit 0
  fi
  echo "There is no binary for this system at $release, so the checker is built." >&2
fi

needed=$(sed -n 's/^rust-version = "\(.*\)"\r*$/\1/p' Cargo.toml)
present=$(rustc --version 2> /dev/null | cut -d. -f2 || true)
cargo=(cargo)
if ((${present:-0} < ${needed#*.})); then
  if ! command -v rustup > /dev/null; then
    echo "error: building the checker needs Rust $needed or later; install it, or install rustup" >&2
    exit 2
  fi
  rustup toolchain install "$needed" --profile minimal --no-self-update
  cargo=(rustup run "$needed" cargo)
fi
"${cargo[@]}" install --force --locked --path . --root "$root" --target-dir "$root/build"
rm -rf -- "$root/build"
