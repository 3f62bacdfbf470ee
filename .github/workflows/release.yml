name: Release

on:
  push:
    tags: ["v*.*.*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          # The oldest images, so that the binaries need no newer system than others have.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, target: aarch64-apple-darwin }
          - { runner: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      TARGET_NAME: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v6
      - name: Build
        run: bash integrations/install.sh dist
      - name: Try it on the example, which has one error
        run: |
          test "$(dist/bin/cargo-det-check --version)" = "cargo-det-check ${GITHUB_REF_NAME#v}"
          bash integrations/add-source.sh
          dist/bin/cargo-det-check --manifest-path example/Cargo.toml --format short --exit-zero | tee report
          grep -q '^tally/src/lib.rs:.*error\[hash-order\]' report
      - name: Pack
        run: (cd dist/bin && tar -czf "../../cargo-det-check-$TARGET_NAME.tar.gz" cargo-det-check*)
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: "*.tar.gz"

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" ./*.tar.gz --repo "$GITHUB_REPOSITORY" --generate-notes
