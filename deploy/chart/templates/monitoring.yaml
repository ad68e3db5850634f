{{- $metadata := include "capt-webhook.metadata" . | fromYaml }}
{{- $_ := merge $metadata.labels .Values.monitoring.labels }}
{{- if .Values.monitoring.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "capt-webhook.selector" . | nindent 6 }}
  endpoints:
    - { port: metrics, interval: {{ .Values.monitoring.serviceMonitor.interval }} }
{{- end }}
{{- if .Values.monitoring.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
