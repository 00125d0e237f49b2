site_name: gliomap
site_description: Finds brain tumors in multimodal MRI. Research software, not a medical device.
site_dir: build/site
use_directory_urls: false  # so that the site also opens from a folder, with no server
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: material
  font: false  # web fonts would be fetched at view time
  features: [navigation.sections, content.code.copy]

extra_css: [tables.css]

hooks: [docs/generated_reference.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            extensions: [docs/numpy_docstrings.py]
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            separate_signature: true
            show_attribute_values: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

markdown_extensions:
  - admonition
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Overview: index.md
  - Tutorials:
      - tutorials/radiologist.md
      - tutorials/researcher.md
  - How to:
      - how-to/open-an-exam.md
      - how-to/read-a-list.md
      - how-to/correct.md
      - how-to/view-other-series.md
      - how-to/compare.md
      - how-to/follow-a-patient.md
      - how-to/write-a-report.md
      - how-to/save-and-export.md
      - how-to/run-a-cohort.md
      - how-to/tables-for-a-paper.md
      - how-to/score-folders.md
      - how-to/work-in-memory.md
      - how-to/train.md
      - how-to/add-a-method.md
      - how-to/cluster-a-table.md
  - Reference:
      - reference/commands.md
      - reference/viewer.md
      - reference/inputs.md
      - reference/outputs.md
      - reference/batches.md
      - reference/measurements.md
      - reference/statistics.md
      - reference/response.md
      - reference/parameters.md
      - reference/own-methods.md
      - reference/limits.md
      - reference/api.md
      - figures.md
  - How it works:
      - how-it-works/segmentation.md
      - how-it-works/clustering.md
      - how-it-works/assistant.md
      - how-it-works/follow-up.md
      - how-it-works/references.md
  - Changing it:
      - development.md
      - architecture.md
