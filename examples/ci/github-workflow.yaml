name: CAPT manifests
on: pull_request
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          # Manifests in a submodule are validated only if the submodule is checked out.
          submodules: recursive
      # Replace OWNER with the owner of the capt-webhook repository that you use.
      - uses: OWNER/capt-webhook@v0.3.0
        with:
          paths: .
          # Passed to --base-ref, which detects changes to immutable templates.
          base: ${{ github.event.pull_request.base.sha }}
