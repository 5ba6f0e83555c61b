name: kernfit
description: Fails when software will not run on the NVIDIA GPUs that the project promises.

inputs:
  subjects:
    description: What to check, one to a line. A line may be a pattern, such as dist/*.whl.
    default: .
  gpus:
    description: The GPUs, one to a line. By default, those of kernfit.toml.
    default: ""
  driver:
    description: The driver, such as 535.
    default: ""
  config:
    description: The file of promises, if not kernfit.toml or pyproject.toml.
    default: ""
  strict:
    description: If true, every verdict but "runs" fails.
    default: "false"
  binary:
    description: The path of a kernfit program. Without one, the action builds its own and caches it.
    default: ""

outputs:
  report:
    description: The path of the report, as JSON.
    value: ${{ steps.check.outputs.report }}

runs:
  using: composite
  steps:
    - id: locate
      if: inputs.binary == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action.sh" locate'
    - id: restore
      if: inputs.binary == ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.locate.outputs.binary }}
        key: ${{ steps.locate.outputs.key }}
    - if: inputs.binary == '' && steps.restore.outputs.cache-hit != 'true'
      shell: bash
      env:
        BINARY: ${{ steps.locate.outputs.binary }}
      run: '"$GITHUB_ACTION_PATH/packaging/action.sh" build'
    # Saved at once: at the end of the job, a failed check would prevent it.
    - if: inputs.binary == '' && steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.locate.outputs.binary }}
        key: ${{ steps.locate.outputs.key }}
    - id: check
      shell: bash
      env:
        BINARY: ${{ inputs.binary || steps.locate.outputs.binary }}
        SUBJECTS: ${{ inputs.subjects }}
        GPUS: ${{ inputs.gpus }}
        DRIVER: ${{ inputs.driver }}
        CONFIG: ${{ inputs.config }}
        STRICT: ${{ inputs.strict }}
      run: '"$GITHUB_ACTION_PATH/packaging/action.sh" check'
