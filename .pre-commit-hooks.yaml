- id: capt-webhook
  name: CAPT manifests
  description: Validate the CAPT manifests of the repository, and compare them with the last commit.
  language: node
  entry: capt-webhook check
  args: [., --base-ref=HEAD]
  # References cross files, and deleting a file can break a reference, so the hook always reads all files.
  pass_filenames: false
  always_run: true
