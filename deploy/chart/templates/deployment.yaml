{{- $usesCertManager := .Values.certificates.certManager.enabled -}}
{{- $clientCaConfigMap := .Values.certificates.clientCaConfigMap -}}
{{- range $name, $port := .Values.ports }}
{{- if and $.Values.hostNetwork (has (int $port) (list 10248 10250)) }}
{{- fail (printf "ports.%s: the kubelet already listens on port %d of the host network; choose a different port" $name (int $port)) }}
{{- end }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "capt-webhook.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "capt-webhook.selector" . | nindent 6 }}
  strategy:
    {{- /* With hostNetwork, old and new pods bind the same ports and cannot run on the same node. */}}
    rollingUpdate: {{ ternary "{ maxSurge: 0, maxUnavailable: 1 }" "{ maxSurge: 1, maxUnavailable: 0 }" (and .Values.hostNetwork (gt (int .Values.replicas) 1)) }}
  template:
    metadata:
      labels:
        {{- merge (include "capt-webhook.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- /* The policy is a pod annotation, so an invalid policy fails only the new pods and stalls the rollout. */}}
      {{- $annotations := deepCopy (.Values.podAnnotations | default dict) }}
      {{- if .Values.policy }}{{ $_ := set $annotations "capt-webhook/policy" (toYaml .Values.policy | printf "%s\n") }}{{ end }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: capt-webhook
      {{- /* Makes the pause container PID 1. As PID 1, Node would ignore a SIGTERM sent before its handlers are installed. */}}
      shareProcessNamespace: true
      terminationGracePeriodSeconds: {{ add .Values.shutdownDelaySeconds 35 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" "topologySpreadConstraints" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if not .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "capt-webhook.selector" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: webhook
          {{- with .Values.image }}
          image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}"
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args:
            - serve
            - --webhook-port={{ .Values.ports.webhook }}
            - --health-probe-bind-address=:{{ .Values.ports.probes }}
            - --metrics-bind-address=:{{ .Values.ports.metrics }}
            - --shutdown-delay={{ .Values.shutdownDelaySeconds }}s
            - --log-level={{ .Values.logLevel }}
            - --leader-elect
            {{- if $usesCertManager }}
            - --webhook-cert-dir=/etc/capt-webhook/certs
            {{- else }}
            - --cert-secret={{ .Release.Namespace }}/capt-webhook-tls
            - {{ print "--cert-hosts=" (include "capt-webhook.hosts" .) | quote }}
            {{- end }}
            {{- if $clientCaConfigMap }}
            - --client-ca-file=/etc/capt-webhook/client-ca/ca.crt
            {{- end }}
            {{- if .Values.policy }}
            - --config=/etc/capt-webhook/pod-policy/policy.yaml
            {{- end }}
            {{- if .Values.clusters }}
            - --wait-for-kubeconfigs
            {{- end }}
            {{- range $index, $cluster := .Values.clusters }}
            - --cluster={{ .name }}=/etc/capt-webhook/cluster-{{ $index }}/{{ .key | default "value" }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - { name: NODE_OPTIONS, value: --max-old-space-size={{ .Values.heapMiB }} }
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            {{- range $name, $port := .Values.ports }}
            - { name: {{ $name }}, containerPort: {{ $port }} }
            {{- end }}
          startupProbe:
            httpGet: { path: /healthz, port: probes }
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: probes }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: probes }
            periodSeconds: 3
            timeoutSeconds: 3
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          {{- $volumes := dict }}
          {{- if $usesCertManager }}{{ $_ := set $volumes "certs" (dict "secret" (dict "secretName" "capt-webhook-cert-manager")) }}{{ end }}
          {{- if $clientCaConfigMap }}{{ $_ := set $volumes "client-ca" (dict "configMap" (dict "name" $clientCaConfigMap)) }}{{ end }}
          {{- $policyFile := dict "path" "policy.yaml" "fieldRef" (dict "fieldPath" "metadata.annotations['capt-webhook/policy']") }}
          {{- if .Values.policy }}{{ $_ := set $volumes "pod-policy" (dict "downwardAPI" (dict "items" (list $policyFile))) }}{{ end }}
          {{- range $index, $cluster := .Values.clusters }}
          {{- $_ := set $volumes (printf "cluster-%d" $index) (dict "secret" (dict "secretName" .secretName "optional" true)) }}
          {{- end }}
      {{- if or $volumes .Values.extraVolumes .Values.extraVolumeMounts }}
          volumeMounts:
            {{- range $name, $source := $volumes }}
            - { name: {{ $name }}, mountPath: /etc/capt-webhook/{{ $name }}, readOnly: true }
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        {{- range $name, $source := $volumes }}
        - name: {{ $name }}
          {{- toYaml $source | nindent 10 }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- end }}
