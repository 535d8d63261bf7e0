site_name: nx-anisodiff
theme: readthedocs
nav:
  - Start: [index.md, tutorial.md, guide.md]
  - Use: [data.md, trust.md, models.md, time.md, pictures.md]
  - Other interfaces: [backend.md, estimator.md, cli.md, cluster.md]
  - Understand: [methods.md, mathematics.md, accuracy.md, speed.md, architecture.md]
  - Look up: [api.md, files.md, attributes.md, limits.md]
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
