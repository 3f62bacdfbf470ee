name: Toolchains

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  fixtures:
    strategy:
      fail-fast: false
      matrix:
        # The oldest and the newest that the checker supports, and the one that it should support next.
        version: ["1.85", "1.96", stable]
    runs-on: ubuntu-latest
    env:
      VERSION: ${{ matrix.version }}
    steps:
      - uses: actions/checkout@v6
      - name: Run the fixtures
        run: |
          rustup toolchain install "$VERSION" --profile minimal --component rust-src --no-self-update
          .ci/toolchain "$(rustc "+$VERSION" --print sysroot)"
