site_name: preflearn
site_description: Learn from rankings, comparisons, ratings and clicks, with honest uncertainty
# The built pages then open from a folder as well as from a server.
use_directory_urls: false

theme:
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            show_if_no_docstring: true
            members_order: source
            merge_init_into_class: true
            docstring_options: {warnings: false}

nav:
  - Start:
      - A first result: index.md
      - installation.md
      - default.md
      - checks.md
      - choosing.md
      - walkthroughs.md
      - other-tools.md
  - Use:
      - files.md
      - Sampling weights: weights.md
      - command-line.md
      - plots-and-reports.md
      - groups.md
      - evaluation.md
      - choices.md
      - peer-grading.md
      - next-question.md
      - saved-fits.md
      - updating.md
      - scaling-out.md
  - Models:
      - mallows.md
      - distances.md
      - score-models.md
      - mixed-logit.md
      - leaderboards.md
      - change-over-time.md
      - recommending.md
      - factorization.md
      - voting-rules.md
  - Evidence:
      - convergence.md
      - calibration.md
      - reproduction.md
      - benchmarks.md
  - Reference:
      - limits.md
      - api.md
      - architecture.md
