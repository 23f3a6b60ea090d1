# Copy this to .gitlab-ci.yml, with crossflop's source as a submodule in tools/crossflop. docs/ci.md explains it.
stages: [build, measure, report]

workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

variables:
  GIT_SUBMODULE_STRATEGY: normal
  # A merge request's manifests are held against those of its base.
  GIT_DEPTH: 0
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
      variables: { CROSSFLOP_UPDATE: 'true' }
    - variables: { CROSSFLOP_UPDATE: 'false', CROSSFLOP_AGAINST: $CI_MERGE_REQUEST_DIFF_BASE_SHA }
      when: on_success
  script:
    # The baselines are an artifact of this job's last good run on the default branch, which no other branch can write.
    # Where a job's own token cannot fetch artifacts, set BASELINES_TOKEN to one with the scope read_api.
    - rm -rf crossflop-baselines
    - |
      token=job_token=$CI_JOB_TOKEN
      [ -z "${BASELINES_TOKEN:-}" ] || token=private_token=$BASELINES_TOKEN
      status=$(curl --silent --location --get --retry 3 --output baselines.zip --write-out '%{http_code}' \
        --data-urlencode "job=$CI_JOB_NAME" --data-urlencode "$token" \
        "$CI_API_V4_URL/projects/$CI_PROJECT_ID/jobs/artifacts/$CI_DEFAULT_BRANCH/download")
      case $status in
        200) unzip -q baselines.zip 'crossflop-baselines/*' || [ $? = 11 ] ;;
        404) echo 'The default branch has left no baselines yet.' ;;
        *) echo "The baselines could not be fetched: HTTP $status" && exit 4 ;;
      esac
    - bash tools/crossflop/scripts/gate
  artifacts:
    when: always
    paths: [crossflop-results/, crossflop-baselines/]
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
