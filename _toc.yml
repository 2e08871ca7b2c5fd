format: jb-book
root: book/index
parts:
  - caption: The paper, rerun
    chapters:
      - file: notebooks/introduction
      - file: book/background
      - file: notebooks/design
      - file: notebooks/edit
      - file: notebooks/planted
      - file: notebooks/context
      - file: notebooks/controls
      - file: notebooks/reasoning
      - file: notebooks/mitigation
      - file: notebooks/capabilities
      - file: notebooks/claims
      - file: book/discussion
  - caption: The second study
    chapters:
      - file: notebooks/proxies
      - file: notebooks/decisions
      - file: book/regulations
  - caption: Appendices
    chapters:
      - file: notebooks/features
      - file: notebooks/intervals
      - file: notebooks/prompts
      - file: book/references
  - caption: Manual
    chapters:
      - file: book/manual/commands
      - file: book/manual/data
      - file: book/manual/runs
      - file: book/manual/statistics
      - file: book/manual/models
      - file: book/manual/apis
      - file: book/manual/planted
      - file: book/manual/autoencoders
      - file: book/manual/proxies
      - file: book/manual/speed
      - file: book/manual/architecture
