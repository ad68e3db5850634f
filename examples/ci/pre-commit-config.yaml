repos:
  # Replace OWNER with the owner of the capt-webhook repository that you use.
  - repo: https://github.com/OWNER/capt-webhook
    rev: v0.3.0
    hooks:
      - id: capt-webhook
        # Comparing with the last commit detects changes to immutable templates.
        args: [., --base-ref=HEAD]
