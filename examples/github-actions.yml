# Copy this file to .github/workflows/tests.yml. It runs a job for each shard.
# proctor must be on the PATH of every self-hosted runner.
name: tests
on: pull_request
permissions:
  contents: read

jobs:
  plan:
    runs-on: [self-hosted, cpu]
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0} # --base needs the history
      - run: proctor check --format github
      - id: plan
        run: |
          matrix=$(proctor plan --base "origin/$GITHUB_BASE_REF" --format github-matrix)
          echo "matrix=$matrix" >>"$GITHUB_OUTPUT"

  test:
    needs: plan
    name: ${{ matrix.stage }}
    runs-on: [self-hosted, "${{ matrix.label }}"]
    strategy:
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - env:
          COMMAND: ${{ matrix.command }} # proctor has quoted it for a shell
        run: eval "$COMMAND" '--junit junit.xml --summary "$GITHUB_STEP_SUMMARY"'
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.stage }}
          include-hidden-files: true
          path: |
            junit.xml
            .proctor/runs/

  # Make this the required check. It always runs, because GitHub counts a skipped job as a pass.
  verdict:
    needs: test
    if: always()
    runs-on: ubuntu-latest
    steps:
      - env:
          RESULT: ${{ needs.test.result }}
        run: test "$RESULT" = success
