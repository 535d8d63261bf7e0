site_name: nx-anisodiff
theme: readthedocs
nav:
  - index.md
  - guide.md
  - data.md
  - time.md
  - models.md
  - trust.md
  - methods.md
  - mathematics.md
  - backend.md
  - estimator.md
  - files.md
  - cli.md
  - pictures.md
  - cluster.md
  - attributes.md
  - limits.md
  - api.md
  - accuracy.md
  - speed.md
  - experiments.md
  - architecture.md
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            show_root_heading: true
            show_root_full_path: false
            show_source: false
