site_name: ShaRP
site_description: Projections whose clusters take a shape that you choose
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/equations.py]
extra_css: [assets/manual.css]
extra_javascript: [assets/search-flags.js]
extra:
  # Without this, the offline plugin would load such a script from the network.
  polyfills: [assets/iframe-worker.js]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

validation:
  anchors: warn
  omitted_files: warn

markdown_extensions:
  - pymdownx.arithmatex:
      generic: true
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search:
      # At punctuation, so that `ShaRP.fit(X)` is three words, but not at the hyphens of a flag.
      separator: '[\s,:=\[\]()"/.]+'
  - offline
  - glightbox
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: auto
            docstring_options:
              per_style_options:
                numpy: { warn_unknown_params: false }
            heading_level: 2
            members_order: source
            show_root_heading: true
            show_source: false

nav:
  - Overview: index.md
  - install.md
  - example-data.md
  - reading.md
  - Tutorials:
      - tutorials/first-projection.md
      - tutorials/segments.md
      - tutorials/small-charts.md
      - tutorials/document-map.md
      - tutorials/mosaic.md
      - tutorials/choosing-shapes.md
      - files.md
      - tutorials/documents.md
      - writing-a-shape.md
      - tutorials/steering.md
      - tutorials/tracking.md
      - tutorials/large-data.md
  - Analysis by steering:
      - tutorials/correlation.md
      - tutorials/sensitivity.md
      - tutorials/class-knowledge.md
  - With other tools:
      - tutorials/umap.md
      - tutorials/scanpy.md
      - tutorials/bertopic.md
      - onnx.md
  - Guide:
      - estimator.md
      - tables.md
      - shapes.md
      - figures.md
      - arranging.md
      - naming.md
      - metrics.md
      - explorer.md
      - live.md
  - How it works:
      - methods.md
      - dynamics.md
      - benchmarks.md
      - reproduction.md
  - Reference:
      - api.md
      - command-line.md
      - configuration.md
      - shape-contract.md
      - model-files.md
