site_name: microcalc
strict: true
use_directory_urls: false # So that the site also opens from the disk.
hooks: [docs/building.py]
exclude_docs: "*.py\n__pycache__/"
watch: [README.md, CHANGELOG.md, src]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # It would be fetched from the network.
  features: [content.code.copy, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/building.py:ExamplesAsCode]
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_source: false

nav:
  - README.md
  - docs/tutorial.md
  - docs/glossary.md
  - Detecting:
      - docs/inputs.md
      - docs/results.md
      - docs/exams.md
      - docs/measurements.md
      - docs/worth.md
      - docs/archives.md
      - docs/dicom-results.md
  - Judging and training:
      - docs/review.md
      - docs/truth.md
      - docs/evaluation.md
      - docs/paper.md
      - docs/training.md
  - How it works:
      - docs/detector.md
      - src/microcalc/models/default/README.md
      - src/microcalc/models/paper/README.md
      - docs/algorithms.md
      - docs/study.md
      - docs/speed.md
      - docs/architecture.md
  - Reference:
      - docs/api/README.md
      - docs/api/detecting.md
      - docs/api/results.md
      - docs/api/evaluating.md
      - docs/api/training.md
      - docs/api/algorithms.md
  - CHANGELOG.md
