#!/usr/bin/env bash
# The pre-commit hook `det-check-binary`. It installs the checker into pre-commit's own checkout on first use.
set -euo pipefail
checkout=$(cd -- "$(dirname -- "$0")/.." && pwd)
root=$checkout/target/hook

# The address of the release, if this checkout is one.
release() (
  # Git points a hook at the user's repository.
  unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE
  cd -- "$checkout"
  tag=v$(sed -n 's/^version = "\(.*\)"\r*$/\1/p' Cargo.toml)
  origin=$(git remote get-url origin)
  if git ls-remote origin "refs/tags/$tag" "refs/tags/$tag^{}" | grep -q "^$(git rev-parse HEAD)"; then
    echo "${origin%.git}/releases/download/$tag"
  fi
)

if ! "$root/bin/cargo-det-check" --version > /dev/null 2>&1; then
  bash "$checkout/integrations/install.sh" "$root" "$(release 2> /dev/null || true)"
fi
# A person's toolchain is never changed: the checker says what it lacks.
if [[ -n ${CI:-} ]]; then bash "$checkout/integrations/add-source.sh"; fi
exec "$root/bin/cargo-det-check" "$@"
