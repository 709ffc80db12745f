# Proctor's own CI definition, and the worked example. docs/formats.md describes every key.
version: 1
project: proctor
runners:
  - {match: "kernels/*", kind: catch2, dir: build}
changes:
  multi_gpu: ["kernels/*"]
  only:
    - {paths: ["docs/*", "*.md"], keep: [CPU-Build]}
