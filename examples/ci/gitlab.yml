# Copy this to .gitlab-ci.yml, with crossflop's source as a submodule in tools/crossflop. docs/ci.md explains it.
stages: [build, measure, report]

workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

variables:
  GIT_SUBMODULE_STRATEGY: normal
  CROSSFLOP_BINARY: crossflop-built/bin/crossflop
  CROSSFLOP_BENCHMARKS: bandwidth gemm
  CROSSFLOP_MANIFESTS: kernels/*.toml
  # A line for each intended change, such as: gemm/vulkan # smaller tiles, to fit older cards
  CROSSFLOP_ALLOW: ''

# The GPU runners need a C library as new as this image's.
build:
  stage: build
  image: rust:1-bookworm
  script:
    - cargo install --locked --path tools/crossflop --root crossflop-built
  artifacts:
    paths: [crossflop-built/bin/]

gpu:
  stage: measure
  parallel:
    matrix:
      - { CROSSFLOP_NAME: nvidia, CROSSFLOP_DEVICE: 'cuda:0 vulkan:0' }
      - { CROSSFLOP_NAME: amd, CROSSFLOP_DEVICE: 'vulkan:0' }
  tags: [$CROSSFLOP_NAME]
  # Two jobs on one card would slow each other.
  resource_group: crossflop-$CROSSFLOP_NAME
  timeout: 45 minutes
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      variables: { CROSSFLOP_UPDATE: 'true', BASELINES_POLICY: pull-push }
    - variables: { CROSSFLOP_UPDATE: 'false', BASELINES_POLICY: pull }
      when: on_success
  cache:
    key: crossflop-baselines-$CROSSFLOP_NAME
    paths: [crossflop-baselines/]
    policy: $BASELINES_POLICY
    # Otherwise a merge request cannot read the cache of a protected branch, and is never compared.
    unprotect: true
  script:
    - bash tools/crossflop/scripts/gate
  artifacts:
    when: always
    paths: [crossflop-results/]
    reports:
      junit: crossflop-results/*.xml

report:
  stage: report
  image: rust:1-bookworm
  when: always
  script:
    - bash tools/crossflop/scripts/merge crossflop-results crossflop-report
  artifacts:
    when: always
    paths: [crossflop-report/]
