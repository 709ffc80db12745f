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
      fail-fast: false # so that the verdict holds the failures of every shard
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - env:
          COMMAND: ${{ matrix.command }} # proctor has quoted it for a shell
        run: eval "$COMMAND" '--json >result.json'
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: job-${{ matrix.stage }}
          overwrite: true # a job that is run again replaces its result
          include-hidden-files: true
          path: |
            result.json
            .proctor/runs/

  # Make this the required check. It always runs, because GitHub counts a skipped job as a pass.
  # It fails unless every job of the matrix has left a result, and all of them passed.
  verdict:
    needs: test
    if: always()
    runs-on: [self-hosted, cpu]
    steps:
      - uses: actions/checkout@v4 # for the webhooks in proctor.yml
      - uses: actions/download-artifact@v4
        with: {pattern: job-*, path: jobs}
      - env:
          CHAT_URL: ${{ secrets.CHAT_URL }} # only this job has the address, so there is one message
        run: proctor show jobs/*/result.json --junit junit.xml --summary "$GITHUB_STEP_SUMMARY"
      # A job that was run again and died before its upload has left its earlier result.
      - env:
          RESULT: ${{ needs.test.result }}
        run: test "$RESULT" = success
