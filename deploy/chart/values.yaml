image:
  repository: capt-webhook
  # Defaults to the chart's appVersion. `digest` takes precedence over `tag`.
  tag: ''
  digest: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2
# No CPU limit is set, because throttling would delay every admission request.
resources:
  requests: { cpu: 100m, memory: 160Mi }
  limits: { memory: 512Mi }
# Node's maximum heap size. Leave 300 MiB of the memory limit for connections and request bodies.
heapMiB: 192

nodeSelector: {}
tolerations: []
affinity: {}
# If empty, the replicas are spread across nodes and zones.
topologySpreadConstraints: []
priorityClassName: ''
podLabels: {}
podAnnotations: {}
# Merged with user-supplied values. Set a key to null to remove it, as OpenShift requires for `runAsUser`.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: { type: RuntimeDefault }
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
podDisruptionBudget:
  enabled: true
serviceAccount:
  annotations: {}

# Required on EKS with an overlay network, where the API server cannot reach pod IP addresses.
hostNetwork: false
ports:
  webhook: 9443
  probes: 8081
  metrics: 8080

logLevel: info
shutdownDelaySeconds: 5
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

webhook:
  # Applies to the CaptMachineTemplate webhooks and to the `authorize.*` webhooks, which check the requester's
  # access to a reference. All other webhooks use Ignore.
  failurePolicy: Fail
  timeoutSeconds: 10
  namespaceSelector: {}
  # Added to the MutatingWebhookConfiguration and the ValidatingWebhookConfiguration.
  annotations: {}

certificates:
  # Additional subject alternative names for the serving certificate, such as the host that remote clusters call.
  extraHosts: []
  # A ConfigMap whose ca.crt signs the API server's client certificate. If set, other clients are rejected.
  clientCaConfigMap: ''
  certManager:
    enabled: false
    # If empty, the chart creates a self-signed CA and an Issuer.
    issuerRef: {}

# The content of the policy file. A change triggers a rollout. If the policy is invalid, the old pods keep serving.
policy: {}

# Remote clusters, such as { name: eu, secretName: eu-kubeconfig, key: value }.
clusters: []

networkPolicy:
  enabled: false
  # Lists of NetworkPolicyPeer. An empty list allows all sources on that port.
  webhookFrom: []
  metricsFrom: []

monitoring:
  # Added to the ServiceMonitor and the PrometheusRule.
  labels: {}
  serviceMonitor:
    enabled: false
    interval: 30s
  prometheusRule:
    enabled: false
