{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "capt-webhook.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "capt-webhook.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: {{ .Values.ports.probes }} }]
    {{- range $port, $peers := dict "webhook" .Values.networkPolicy.webhookFrom "metrics" .Values.networkPolicy.metricsFrom }}
    - ports: [{ port: {{ get $.Values.ports $port }} }]
      {{- with $peers }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
{{- end }}
