- id: det-check
  name: cargo det-check
  description: Find nondeterminism in Rust code. pre-commit builds the checker.
  entry: cargo-det-check
  language: rust
  args: [--workspace]
  files: (\.rs|\.spec|(^|/)(Cargo\.toml|Cargo\.lock|det-check-baseline\.toml))$
  pass_filenames: false

- id: det-check-system
  name: cargo det-check
  description: Find nondeterminism in Rust code, with the checker that is already installed.
  entry: cargo det-check
  language: system
  args: [--workspace]
  files: (\.rs|\.spec|(^|/)(Cargo\.toml|Cargo\.lock|det-check-baseline\.toml))$
  pass_filenames: false

- id: det-check-binary
  name: cargo det-check
  description: Find nondeterminism in Rust code, with a released binary if there is one, whichever toolchain you use.
  entry: integrations/hook.sh
  language: script
  args: [--workspace]
  files: (\.rs|\.spec|(^|/)(Cargo\.toml|Cargo\.lock|det-check-baseline\.toml))$
  pass_filenames: false

- id: det-check-fix
  name: cargo det-check --fix
  description: Repair order leaks in Rust code, and report what is left. pre-commit builds the checker.
  entry: cargo-det-check --fix --allow-dirty
  language: rust
  args: [--workspace]
  files: (\.rs|\.spec|(^|/)(Cargo\.toml|Cargo\.lock|det-check-baseline\.toml))$
  pass_filenames: false
