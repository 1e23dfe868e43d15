name: test-ops
description: Tests a ggml build with test-ops, and posts the summary.
inputs:
  ggml-dir:
    description: The folder that holds libggml.so. Leave it out if test-ops.toml names it.
    required: false
  arguments:
    description: Further arguments, as on a command line, such as -b CUDA0 --known known.toml
    required: false
outputs:
  reports:
    description: The folder that holds results.jsonl, results.xml and results.html
    value: ${{ steps.run.outputs.reports }}
runs:
  using: composite
  steps:
    - name: Build test-ops
      shell: bash
      run: '"$GITHUB_ACTION_PATH/tools/run" --version'
    - name: Run test-ops
      id: run
      shell: bash
      env:
        FOLDER: ${{ inputs.ggml-dir }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        reports=$(mktemp -d "$RUNNER_TEMP/test-ops.XXXXXX")
        echo "reports=$reports" >>"$GITHUB_OUTPUT"
        # xargs takes quotes as a shell does, and runs nothing that is in them.
        xargs -r printf '%s\0' <<<"$ARGUMENTS" >"$reports/arguments"
        mapfile -d '' arguments <"$reports/arguments"
        [[ -z $FOLDER ]] || arguments+=(--ggml-dir "$FOLDER")
        for format in jsonl xml html md; do arguments+=(--report "$reports/results.$format"); done
        status=0
        "$GITHUB_ACTION_PATH/build/test-ops" "${arguments[@]}" || status=$?
        [[ ! -e $reports/results.md ]] || cat "$reports/results.md" >>"$GITHUB_STEP_SUMMARY"
        exit "$status"
