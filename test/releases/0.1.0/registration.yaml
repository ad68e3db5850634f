# The CaptMachineTemplate webhooks from `capt-webhook registration --url https://127.0.0.1:9443` in 0.1.0.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: capt-webhook
webhooks:
  - name: mutate.captmachinetemplate.capt-webhook
    admissionReviewVersions:
      - v1
    clientConfig:
      url: https://127.0.0.1:9443/mutate-infrastructure-cluster-x-k8s-io-v1beta1-captmachinetemplate
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    rules:
      - apiGroups:
          - infrastructure.cluster.x-k8s.io
        apiVersions:
          - v1beta1
        resources:
          - captmachinetemplates
        operations:
          - CREATE
          - UPDATE
        scope: Namespaced
    matchConditions:
      - name: new-or-changed
        expression: request.operation != 'UPDATE' || object.?spec != oldObject.?spec
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: capt-webhook
webhooks:
  - name: validate.captmachinetemplate.capt-webhook
    admissionReviewVersions:
      - v1
    clientConfig:
      url: https://127.0.0.1:9443/validate-infrastructure-cluster-x-k8s-io-v1beta1-captmachinetemplate
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 10
    rules:
      - apiGroups:
          - infrastructure.cluster.x-k8s.io
        apiVersions:
          - v1beta1
        resources:
          - captmachinetemplates
        operations:
          - CREATE
          - UPDATE
        scope: Namespaced
    matchConditions:
      - name: new-or-changed
        expression: request.operation != 'UPDATE' || object.?spec != oldObject.?spec
  - name: delete.captmachinetemplate.capt-webhook
    admissionReviewVersions:
      - v1
    clientConfig:
      url: https://127.0.0.1:9443/validate-infrastructure-cluster-x-k8s-io-v1beta1-captmachinetemplate
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 10
    rules:
      - apiGroups:
          - infrastructure.cluster.x-k8s.io
        apiVersions:
          - v1beta1
        resources:
          - captmachinetemplates
        operations:
          - DELETE
        scope: Namespaced
