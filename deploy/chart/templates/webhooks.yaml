{{- $isAccessCheckRelaxed := ne (toString (get (.Values.policy.rules | default dict) "cross-namespace-reference") | default "deny") "deny" }}
{{- /* Without this annotation, AKS rewrites each namespaceSelector, which conflicts with the next server-side apply. */}}
{{- $annotations := dict "admissions.enforcer/disabled" "true" }}
{{- if .Values.certificates.certManager.enabled }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/capt-webhook" .Release.Namespace) }}
{{- end }}
{{- $annotations = mergeOverwrite $annotations (.Values.webhook.annotations | default dict) }}
{{- range (.Files.Get "files/generated.yaml" | fromYaml).configurations }}
---
apiVersion: {{ .apiVersion }}
kind: {{ .kind }}
metadata:
  name: {{ .metadata.name }}
  labels:
    {{- include "capt-webhook.labels" $ | nindent 4 }}
  annotations:
    {{- toYaml $annotations | nindent 4 }}
webhooks:
  {{- range .webhooks }}
  {{- $_ := set .clientConfig.service "namespace" $.Release.Namespace }}
  {{- $_ := set . "timeoutSeconds" $.Values.webhook.timeoutSeconds }}
  {{- if eq .failurePolicy "Fail" }}{{ $_ := set . "failurePolicy" $.Values.webhook.failurePolicy }}{{ end }}
  {{- if and $isAccessCheckRelaxed (hasPrefix "authorize." .name) }}{{ $_ := set . "failurePolicy" "Ignore" }}{{ end }}
  {{- /* The replicas assign a secret path to each webhook without a path. With cert-manager, RBAC does not allow that patch. */}}
  {{- if not $.Values.certificates.certManager.enabled }}{{ $_ := unset .clientConfig.service "path" }}{{ end }}
  {{- if $.Values.webhook.namespaceSelector }}{{ $_ := set . "namespaceSelector" $.Values.webhook.namespaceSelector }}{{ end }}
  {{- list . | toYaml | nindent 2 }}
  {{- end }}
{{- end }}
