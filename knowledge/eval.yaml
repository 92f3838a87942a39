# Questions that this store must answer, and some that it must not. `memory eval` asks them.
# They are model-labelled.
k: 5
thresholds: {recall: 0.85, mrr: 0.75, silence: 1}
cases:
  - query: why is the index disposable
    expect: [the-index-is-disposable-and-the-markdown-is-the]
  - query: Darf ich die Datenbankdatei einfach löschen?
    expect: [the-index-is-disposable-and-the-markdown-is-the]
  - query: can I rename a flag or a JSON field
    expect: [documented-names-keep-working-and-stored-notes]
  - query: should a search hit count as a review
    expect: [being-retrieved-never-restarts-a-notes-clock]
  - query: where are events recorded so that merges do not conflict
    expect: [each-note-carries-its-own-history-and-there-is]
  - query: how do all clones agree on what is superseded
    expect: [a-notes-standing-is-a-pure-function-of-the]
  - query: why not reciprocal rank fusion
    expect: [search-adds-scores-of-meaning-and-keywords-and]
  - query: 为什么默认不安装 PyTorch
    expect: [the-default-model-runs-on-onnx-runtime-and]
  - query: the same text gives slightly different embeddings
    expect: [int8-inference-turns-tiny-rounding-differences]
  - query: swapping in a rebuilt database corrupted it
    expect: [never-rename-a-new-sqlite-file-over-a-live-wal]
  - query: a quick second save was not noticed
    expect: [size-and-modification-time-miss-an-edit-made]
  - query: may I mock the file system in a test
    expect: [tests-use-real-files-git-sqlite-and-the-real]
  - query: start-up got slower after I added a dependency
    expect: [import-slow-modules-inside-the-function-that]
  - query: where does the logic of a new subcommand go
    expect: [a-command-parses-its-options-calls-one-library]
  - query: how should a failure be worded
    expect: [an-error-names-its-cause-and-its-fix-and]
  - query: how long should bread dough rise
    expect: []
  - query: Wer hat die Fußballweltmeisterschaft 2014 gewonnen?
    expect: []
  - query: which Kubernetes ingress controller do we use
    expect: []
  - query: what is our parental leave policy
    expect: []
