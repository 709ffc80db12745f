# For pre-commit. Both hooks use the `proctor` on PATH; docs/checking.md has the set-up.
- id: proctor-check
  name: proctor check
  description: Finds dead waivers, and mistakes in test lists and stages.
  entry: proctor check
  language: system
  pass_filenames: false
  # Deleting a list can leave dead waivers behind, and pre-commit does not count deleted files.
  always_run: true
- id: proctor-fix
  name: proctor check --fix
  description: As proctor-check, and makes the fixes that have only one possible meaning.
  entry: proctor check --fix
  language: system
  pass_filenames: false
  always_run: true
