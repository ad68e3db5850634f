{{- $managesCertificates := not .Values.certificates.certManager.enabled -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "capt-webhook.metadata" . | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: capt-webhook
  labels:
    {{- include "capt-webhook.labels" . | nindent 4 }}
rules:
  {{- (.Files.Get "files/generated.yaml" | fromYaml).readRules | toYaml | nindent 2 }}
  - { apiGroups: [''], resources: [namespaces], verbs: [get, list, watch] }
  - { apiGroups: [''], resources: [events], verbs: [create] }
  - { apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create] }
  {{- if $managesCertificates }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [capt-webhook]
    verbs: [get, list, watch, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "capt-webhook.metadata" . | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [capt-webhook]
    verbs: [get, create, patch, update]
  {{- if $managesCertificates }}
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: [capt-webhook-tls]
    verbs: [get, list, watch, create, patch, update]
  {{- end }}
{{- range list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}Binding
metadata:
  name: capt-webhook
  {{- if eq . "Role" }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- end }}
  labels:
    {{- include "capt-webhook.labels" $ | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ . }}, name: capt-webhook }
subjects:
  - { kind: ServiceAccount, name: capt-webhook, namespace: {{ $.Release.Namespace | quote }} }
{{- end }}
