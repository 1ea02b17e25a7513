site_name: nnstat
site_description: Neural networks and support vector machines for tables
use_directory_urls: false  # so that the built site also opens from disk

theme:
  name: material
  font: false  # the theme would fetch its fonts from the network
  features: [content.code.copy, navigation.footer, navigation.sections]
extra_css: [style.css]

nav:
  - Start: index.md
  - tutorial.md
  - choosing.md
  - command-line.md
  - Methods:
      - Overview: methods.md
      - ensemble.md
      - networks.md
      - counts.md
      - monotone.md
      - Margin models: svm.md
      - migrating.md
  - Results:
      - uncertainty.md
      - inference.md
      - explaining.md
      - report.md
  - Data and files:
      - files.md
      - tables.md
      - checks.md
      - model-files.md
      - serving.md
      - limits.md
      - large-data.md
  - API reference:
      - api/ensembles.md
      - api/networks.md
      - api/margins.md
      - api/data.md
      - api/results.md
      - api/figures.md
  - The project:
      - benchmarks.md
      - architecture.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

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
            extensions: [scripts/docstrings.py]
            docstring_style: numpy
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false
            filters: ["!^_"]
            inherited_members: true
            line_length: 84
            members_order: alphabetical
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_source: false
