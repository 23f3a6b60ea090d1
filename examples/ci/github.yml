# Copy this to .github/workflows/, with crossflop's source as a submodule in tools/crossflop. docs/ci.md explains it.
name: benchmarks

on:
  pull_request:
  push:
    branches: [main]
  # GitHub drops a cache that has lain unused for a week, and the baselines are in one.
  schedule:
    - cron: '17 3 * * 1,4'
  workflow_dispatch:

permissions:
  contents: read

jobs:
  gpu:
    name: ${{ matrix.name }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: nvidia, runner: [self-hosted, linux, nvidia], device: 'cuda:0 vulkan:0' }
          - { name: amd, runner: [self-hosted, linux, amd], device: 'vulkan:0' }
          - { name: apple, runner: [self-hosted, macos], device: 'metal:0' }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          submodules: true
          persist-credentials: false
          # A pull request's manifests are held against those of its base.
          fetch-depth: 0
      - uses: ./tools/crossflop
        with:
          name: ${{ matrix.name }}
          device: ${{ matrix.device }}
          benchmarks: bandwidth gemm
          manifests: |
            kernels/*.toml
          # A line for each intended change, such as: gemm/vulkan # smaller tiles, to fit older cards
          allow: ''

  # Make this the required check.
  report:
    needs: gpu
    if: ${{ always() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          submodules: true
          persist-credentials: false
      - uses: ./tools/crossflop
        with:
          mode: report
      - name: Fail if a GPU's job did
        if: needs.gpu.result != 'success'
        run: |
          echo 'A GPU job did not pass. If it ended before its gate did, the report lacks it.' | tee -a "$GITHUB_STEP_SUMMARY"
          exit 1
