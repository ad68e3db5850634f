version: 2
updates:
  - package-ecosystem: npm
    directory: /
    schedule: { interval: weekly }
    groups:
      compatible: { update-types: [minor, patch] }
  - package-ecosystem: github-actions
    directory: /
    schedule: { interval: weekly }
  - package-ecosystem: gomod
    directories: [/bench/baseline, /test/interop/flux]
    schedule: { interval: monthly }
    groups:
      go: { patterns: ['*'] }
