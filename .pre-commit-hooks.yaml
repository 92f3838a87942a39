- id: memory-lint
  name: memory lint
  description: Check the notes of a Halflife store.
  entry: memory lint
  language: python
  # Notes refer to each other, so the whole store is checked at once. Deleting a note can break
  # a link too, and pre-commit does not count a deletion as a changed file.
  pass_filenames: false
  always_run: true

- id: memory-check
  name: memory check
  description: Refuse lines that a binding rule forbids, and show the notes on the change.
  entry: memory check --staged --
  language: python
  stages: [pre-commit]
  # The files' names are all that tells the hook of `--all-files` and `--files`.
  require_serial: true
  always_run: true
  # The notes on a change are worth reading even if it breaks no rule.
  verbose: true
