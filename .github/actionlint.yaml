# The labels of the runners in examples/ci/github.yml.
self-hosted-runner:
  labels: [nvidia, amd]
