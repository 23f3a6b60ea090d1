name: crossflop
description: Benchmarks compute kernels on a runner's GPU, and fails on a wrong answer or a slowdown.
branding: { icon: activity, color: green }

inputs:
  mode:
    description: '`gate` measures and judges. `report` merges what the gates of this run left.'
    default: gate
  name:
    description: Names the runner's baselines and results, in letters, digits, - and _. A gate needs one.
  device:
    description: Devices such as `cuda:0`, or APIs such as `cuda`. A gate needs one, and fails if it is absent.
  benchmarks:
    description: Benchmarks and groups of the catalog. With neither these nor manifests, the whole catalog runs.
  manifests:
    description: Your own manifests, with one path or glob on each line.
  arguments:
    description: More arguments of `crossflop run`, split at spaces.
  threshold:
    description: The slowdown, in percent, that fails the job.
    default: '5'
  strict:
    description: Also fail on a row that is too noisy to tell.
    default: 'false'
  allow:
    description: Intended changes, with one `PATTERN # why` on each line. A line is spent once the baselines take it in.
  against:
    description: A git revision whose manifests are sampled in turns with these, in the place of their baselines.
    default: ${{ github.event.pull_request.base.sha }}
  emulators:
    description: Take a driver that emulates a GPU on the CPU, such as lavapipe.
    default: 'false'
  update:
    description: Whether a passing run joins the baselines. By default, those of the default branch do.
    # pull_request_target and workflow_run have the default branch's ref too, and may run anyone's code.
    default: >-
      ${{ github.event_name == 'schedule' || ((github.event_name == 'push' || github.event_name == 'workflow_dispatch')
      && github.ref == format('refs/heads/{0}', github.event.repository.default_branch)) }}
  baselines:
    description: A lasting folder on the runner for the baselines. By default they are in GitHub's cache.
  binary:
    description: A crossflop to run. By default this action's own source is built with cargo, and cached.

runs:
  using: composite
  steps:
    # No input is ever written into a script: each one goes through the environment.
    - id: prepare
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/github" prepare
      env:
        MODE: ${{ inputs.mode }}
        CROSSFLOP_NAME: ${{ inputs.name }}
        CROSSFLOP_BASELINES: ${{ inputs.baselines }}
        CROSSFLOP_BINARY: ${{ inputs.binary }}

    - id: built
      if: inputs.binary == ''
      uses: actions/cache/restore@v6
      with:
        path: crossflop-built
        key: ${{ steps.prepare.outputs.binary-key }}
    - if: inputs.binary == '' && steps.built.outputs.cache-hit != 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/github" build
    - if: inputs.binary == '' && steps.built.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        path: crossflop-built
        key: ${{ steps.prepare.outputs.binary-key }}

    # A cache cannot be changed, so each run saves under a new key, and the prefix finds the newest.
    - if: inputs.mode == 'gate' && inputs.baselines == ''
      uses: actions/cache/restore@v6
      with:
        path: crossflop-baselines/${{ inputs.name }}
        key: crossflop-baselines.${{ inputs.name }}.${{ github.run_id }}.${{ github.run_attempt }}
        restore-keys: crossflop-baselines.${{ inputs.name }}.
    - if: inputs.mode == 'gate'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/github" gate
      env:
        CROSSFLOP_NAME: ${{ inputs.name }}
        CROSSFLOP_DEVICE: ${{ inputs.device }}
        CROSSFLOP_BENCHMARKS: ${{ inputs.benchmarks }}
        CROSSFLOP_MANIFESTS: ${{ inputs.manifests }}
        CROSSFLOP_ARGUMENTS: ${{ inputs.arguments }}
        CROSSFLOP_THRESHOLD: ${{ inputs.threshold }}
        CROSSFLOP_STRICT: ${{ inputs.strict }}
        CROSSFLOP_ALLOW: ${{ inputs.allow }}
        CROSSFLOP_AGAINST: ${{ inputs.against }}
        CROSSFLOP_EMULATORS: ${{ inputs.emulators }}
        CROSSFLOP_UPDATE: ${{ inputs.update }}
        CROSSFLOP_BASELINES: ${{ inputs.baselines }}
        CROSSFLOP_BINARY: ${{ inputs.binary }}
    - if: inputs.mode == 'gate' && inputs.baselines == '' && inputs.update == 'true'
      uses: actions/cache/save@v6
      with:
        path: crossflop-baselines/${{ inputs.name }}
        key: crossflop-baselines.${{ inputs.name }}.${{ github.run_id }}.${{ github.run_attempt }}
    - if: ${{ !cancelled() && inputs.mode == 'gate' && steps.prepare.outcome == 'success' }}
      uses: actions/upload-artifact@v7
      with:
        name: crossflop-gate-${{ inputs.name }}
        path: crossflop-results/${{ inputs.name }}.*
        overwrite: true

    - if: inputs.mode == 'report'
      uses: actions/download-artifact@v8
      with:
        pattern: crossflop-gate-*
        merge-multiple: true
        path: crossflop-results
    - if: inputs.mode == 'report'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/github" report
      env:
        CROSSFLOP_BINARY: ${{ inputs.binary }}
    - if: inputs.mode == 'report'
      uses: actions/upload-artifact@v7
      with:
        name: crossflop-report
        path: crossflop-report
        overwrite: true
