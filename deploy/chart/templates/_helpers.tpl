{{/* A Deployment's selector is immutable, so changing these labels breaks upgrades. */}}
{{- define "capt-webhook.selector" -}}
app.kubernetes.io/name: capt-webhook
{{- end }}

{{- define "capt-webhook.labels" -}}
{{ include "capt-webhook.selector" . }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/component: webhook
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 }}
{{- end }}

{{/* Names are fixed, because a cluster has one installation and the RBAC rules use resourceNames. */}}
{{- define "capt-webhook.metadata" -}}
name: capt-webhook
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "capt-webhook.labels" . | nindent 2 }}
{{- end }}

{{- define "capt-webhook.hosts" -}}
{{ prepend .Values.certificates.extraHosts (printf "capt-webhook.%s.svc" .Release.Namespace) | join "," }}
{{- end }}
