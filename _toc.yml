format: jb-book
root: notebooks/overview
parts:
  - caption: The paper, rerun
    chapters:
      - file: notebooks/introduction
      - file: book/background
      - file: notebooks/design
      - file: notebooks/edit
      - file: notebooks/planted
      - file: notebooks/patching
      - file: notebooks/context
      - file: notebooks/controls
      - file: notebooks/reasoning
      - file: notebooks/mitigation
      - file: notebooks/capabilities
      - file: notebooks/claims
      - file: notebooks/contest
      - file: notebooks/explorer
      - file: book/discussion
  - caption: The second study
    chapters:
      - file: notebooks/proxies
      - file: notebooks/decisions
      - file: book/regulations
      - file: notebooks/tables
  - caption: Teaching
    chapters:
      - file: book/teaching
      - file: notebooks/lab
  - caption: Appendices
    chapters:
      - file: book/questions
      - file: notebooks/features
      - file: notebooks/attribution
      - file: notebooks/intervals
      - file: notebooks/prompts
      - file: book/exhibits
      - file: book/glossary
      - file: book/status
      - file: book/references
  - caption: Manual
    chapters:
      - file: book/manual/install
      - file: book/manual/commands
      - file: book/manual/rerun
      - file: book/manual/audit
      - file: book/manual/resumes
      - file: book/manual/verdict
      - file: book/manual/analyze
      - file: book/manual/python
      - file: book/manual/data
      - file: book/manual/runs
      - file: book/manual/formats
      - file: book/manual/statistics
      - file: book/manual/models
      - file: book/manual/apis
      - file: book/manual/planted
      - file: book/manual/learned
      - file: book/manual/autoencoders
      - file: book/manual/proxies
      - file: book/manual/speed
      - file: book/manual/architecture
