name: capt-webhook check
description: Validate the CAPT manifests of a repository, and annotate the lines of a pull request.
branding: { icon: check-circle, color: blue }
inputs:
  paths:
    description: The files or directories to check, one per line.
    default: .
  base:
    description: The base revision, passed to --base-ref. An empty value disables the comparison.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  exclude:
    description: Glob patterns to exclude, one per line.
  config:
    description: The policy file.
  capt:
    description: The CAPT version to validate against. The default is the version whose schemas match the manifests best.
  strict:
    description: Set to true to fail on warnings too.
    default: 'false'
runs:
  using: composite
  steps:
    # The runner's default Node version may be too old. Node 26 stays on PATH for the later steps of the job.
    - uses: actions/setup-node@v7
      with:
        node-version: 26
        # Automatic caching would read the package.json of the repository under check.
        package-manager-cache: false
    - name: Build capt-webhook
      shell: bash
      working-directory: ${{ github.action_path }}
      run: npm ci --include=dev --no-audit --no-fund --loglevel=error
    - name: Check the manifests
      shell: bash
      # Inputs are passed as environment variables to prevent script injection.
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_EXCLUDE: ${{ inputs.exclude }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_CAPT: ${{ inputs.capt }}
        INPUT_STRICT: ${{ inputs.strict }}
      run: |
        args=(--output=github)
        if [ -n "$INPUT_BASE" ]; then
          # The default shallow checkout does not contain the base revision.
          git cat-file -e --end-of-options "$INPUT_BASE" 2>/dev/null || git fetch --quiet --depth=1 -- origin "$INPUT_BASE"
          args+=("--base-ref=$INPUT_BASE")
        fi
        if [ -n "$INPUT_CONFIG" ]; then args+=("--config=$INPUT_CONFIG"); fi
        if [ -n "$INPUT_CAPT" ]; then args+=("--capt=$INPUT_CAPT"); fi
        if [ "$INPUT_STRICT" = true ]; then args+=(--strict); fi
        while read -r glob; do args+=(${glob:+"--exclude=$glob"}); done <<< "$INPUT_EXCLUDE"
        args+=(--)
        while read -r path; do args+=(${path:+"$path"}); done <<< "$INPUT_PATHS"
        node "$GITHUB_ACTION_PATH/bin/capt-webhook.js" check "${args[@]}"
