name: CI
on:
  push:
    branches: [main]
    tags: ['v*']
  pull_request:
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - uses: mamba-org/setup-micromamba@v3
      - uses: actions/setup-go@v7
        with:
          go-version: '1.27'
          cache-dependency-path: test/interop/flux/go.sum
      - run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends promtool
      - name: Allow unprivileged user namespaces, which tests use to simulate a pod
        run: sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  # Scans the SBOM. Bundled libraries are devDependencies, so `npm audit` cannot distinguish them from build tools.
  audit:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - name: Build the bundle and its SBOM
        run: npm ci
      - uses: google/osv-scanner-action/osv-scanner-action@v2.5.0
        with:
          scan-args: --lockfile=sbom.cdx.json

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
      - run: docker build --tag capt-webhook .
      - name: Run the image
        run: docker run --rm --interactive --read-only capt-webhook check - < examples/demo/1-admitted.yaml
      - name: Run the command by name, as kubectl exec does
        run: docker run --rm --entrypoint capt-webhook capt-webhook --version

  release:
    if: github.ref_type == 'tag'
    needs: [check, audit, image]
    runs-on: ubuntu-latest
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - uses: azure/setup-helm@v5
      - uses: docker/setup-buildx-action@v4
      - uses: docker/login-action@v4
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Publish the image, the chart, install.yaml and the package
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          version=$(node -p 'require("./package.json").version')
          test "$GITHUB_REF_NAME" = "v$version"
          image="ghcr.io/${GITHUB_REPOSITORY,,}"
          docker buildx build --platform linux/amd64,linux/arm64 --tag "$image:$version" --push .
          sed -i "s#repository: capt-webhook#repository: $image#" deploy/chart/values.yaml
          sed -i "s#image: \"capt-webhook:#image: \"$image:#" deploy/install.yaml
          helm package deploy/chart --destination chart
          mv chart/*.tgz "capt-webhook-chart-$version.tgz"
          npm ci && npm pack
          gh release create "$GITHUB_REF_NAME" --generate-notes ./*.tgz deploy/install.yaml
