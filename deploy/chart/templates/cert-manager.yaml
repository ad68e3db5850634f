{{- if .Values.certificates.certManager.enabled }}
{{- $issuer := .Values.certificates.certManager.issuerRef }}
{{- if not $issuer }}
{{- $issuer = dict "kind" "Issuer" "name" "capt-webhook" }}
{{- /* The CA is long-lived, so that renewing the serving certificate does not change caBundle. */}}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: { name: capt-webhook-self-signed, namespace: {{ .Release.Namespace | quote }} }
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: { name: capt-webhook-ca, namespace: {{ .Release.Namespace | quote }} }
spec:
  isCA: true
  commonName: capt-webhook CA
  secretName: capt-webhook-cert-manager-ca
  duration: 87600h
  privateKey: { algorithm: ECDSA, rotationPolicy: Never }
  issuerRef: { kind: Issuer, name: capt-webhook-self-signed }
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "capt-webhook.metadata" . | nindent 2 }}
spec:
  ca: { secretName: capt-webhook-cert-manager-ca }
---
{{- end }}
{{- $dnsNames := list }}
{{- $ipAddresses := list }}
{{- range include "capt-webhook.hosts" . | splitList "," }}
{{- if regexMatch "^[0-9.]+$|:" . }}{{ $ipAddresses = append $ipAddresses . }}{{ else }}{{ $dnsNames = append $dnsNames . }}{{ end }}
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "capt-webhook.metadata" . | nindent 2 }}
spec:
  secretName: capt-webhook-cert-manager
  dnsNames: {{ toJson $dnsNames }}
  {{- with $ipAddresses }}
  ipAddresses: {{ toJson . }}
  {{- end }}
  privateKey: { algorithm: ECDSA }
  issuerRef: {{ toJson $issuer }}
{{- end }}
