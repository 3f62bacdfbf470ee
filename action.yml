name: cargo det-check
description: Fail on new nondeterminism in a Rust workspace, and leave a SARIF file for code scanning.

inputs:
  args:
    description: Flags for `cargo det-check`, separated by spaces or newlines.
    default: --workspace
  working-directory:
    description: The folder to run in.
    default: .
  sarif-file:
    description: Where to write the SARIF file, relative to the repository's root.
    default: det-check.sarif
  install:
    description: Set this to `false` to use a `cargo-det-check` that is already on the PATH.
    default: "true"

outputs:
  sarif-file:
    description: The SARIF file. Empty if the code could not be checked.
    value: ${{ steps.check.outputs.sarif-file }}

runs:
  using: composite
  steps:
    - name: Identify the checker's build
      id: build
      if: inputs.install == 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        sources=$(find Cargo.toml Cargo.lock annotations checker stdlib-specs -type f | LC_ALL=C sort)
        key=$({ echo "$RUNNER_OS $RUNNER_ARCH ${ImageOS:-}"; git hash-object --stdin-paths <<< "$sources"; } | git hash-object --stdin)
        echo "key=$key" >> "$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/det-check/bin" >> "$GITHUB_PATH"

    - name: Restore the checker
      id: restore
      if: inputs.install == 'true'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/det-check
        key: det-check-${{ steps.build.outputs.key }}

    - name: Install the checker
      if: inputs.install == 'true' && steps.restore.outputs.cache-hit != 'true'
      shell: bash
      env:
        RELEASES: ${{ github.server_url }}/${{ github.action_repository }}/releases/download
        REF: ${{ github.action_ref }}
      run: |
        release=
        if [[ $REF == v*.*.* ]]; then release=$RELEASES/$REF; fi
        bash "$GITHUB_ACTION_PATH/integrations/install.sh" "$RUNNER_TEMP/det-check" "$release"

    # Saved before the check, since a job that fails saves nothing at its end.
    - name: Save the checker
      if: inputs.install == 'true' && steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/det-check
        key: det-check-${{ steps.build.outputs.key }}

    - name: Add the source of std
      shell: bash
      env:
        FOLDER: ${{ inputs.working-directory }}
      run: |
        cd -- "$FOLDER"
        bash "$GITHUB_ACTION_PATH/integrations/add-source.sh"

    - name: Check
      id: check
      shell: bash
      # The inputs arrive as variables, so that the shell never reads them as code.
      env:
        ARGS: ${{ inputs.args }}
        FOLDER: ${{ inputs.working-directory }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        [[ $SARIF_FILE == /* || $SARIF_FILE == ?:* ]] || SARIF_FILE=$PWD/$SARIF_FILE
        rm -f -- "$SARIF_FILE"
        cd -- "$FOLDER"
        set -f
        status=0
        cargo-det-check $ARGS --format sarif --output "$SARIF_FILE" || status=$?
        if [[ -f $SARIF_FILE ]]; then echo "sarif-file=$SARIF_FILE" >> "$GITHUB_OUTPUT"; fi
        exit "$status"
