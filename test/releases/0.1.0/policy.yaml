# Uses every key of the 0.1.0 policy file.
rules:
  unknown-instance-type: deny
  tag-characters: off
validations:
  - name: node-budget
    expression: object.spec.template.spec.?scaling.?maxSize.orValue(0) <= 30
    message: a node group may have at most 30 nodes
    mode: deny
defaults:
  - spec:
      additionalTags: { ManagedBy: capt }
  - when: has(object.spec.template.spec.labels) && 'tier' in object.spec.template.spec.labels
    spec:
      additionalTags: { example.com/role: child }
