groups:
  - name: capt-webhook
    rules:
      - alert: CaptWebhookDown
        expr: absent(capt_webhook_ready{job="capt-webhook"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No replica is ready, so requests that create CaptMachineTemplates are denied.
      - alert: CaptWebhookErrors
        expr: sum(rate(controller_runtime_webhook_requests_total{job="capt-webhook", code=~"408|5.."}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Admission requests are failing, or a replica that is disconnected from the API server is responding with Retry-After.
      - alert: CaptWebhookUnreadableReviews
        expr: sum by (webhook) (increase(capt_webhook_unreadable_reviews_total[30m])) > 0
        labels: { severity: warning }
        annotations:
          summary: AdmissionReviews on {{ $labels.webhook }} could not be decoded, so their objects were not validated.
      - alert: CaptWebhookSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(controller_runtime_webhook_latency_seconds_bucket{job="capt-webhook"}[5m]))) > 2.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The 99th percentile of admission latency exceeds 2.5 seconds.
      - alert: CaptWebhookCacheStale
        expr: capt_webhook_cache_current == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The cache of {{ $labels.resource }} is out of sync with the API server.
      - alert: CaptWebhookCannotCheck
        expr: sum by (cluster) (rate(capt_webhook_live_reads_total{result="unknown"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Reads from the API server are failing, so some requests are denied without being validated.
      - alert: CaptWebhookCertificateExpiring
        expr: capt_webhook_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: The serving certificate expires within a week and has not been renewed.
      - alert: CaptWebhookCaExpiring
        expr: capt_webhook_ca_expiry_timestamp_seconds - time() < 30 * 86400
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The serving certificate's CA expires within 30 days and has not been replaced.
      - alert: CaptWebhookPolicyNotLoaded
        expr: capt_webhook_policy_last_reload_successful == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The policy file is invalid, so the last valid policy remains in effect.
      - alert: CaptWebhookNoLeader
        expr: max(capt_webhook_leader) == 0 and max(capt_webhook_ready) == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: No replica holds the leader election Lease, so no Events are recorded.
      - alert: CaptMachineTemplatesDangling
        expr: max by (cluster) (capt_webhook_machine_templates{state="dangling"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Some CaptMachineTemplates refer to a WorkspaceTemplate that does not exist.
      - alert: CaptObjectsDangling
        expr: max by (cluster, kind) (capt_webhook_faulty_objects{state="dangling", kind!="CaptMachineTemplate"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Some {{ $labels.kind }} objects refer to a WorkspaceTemplate that does not exist.
      - alert: CaptWorkspacesDrifted
        expr: max by (cluster, kind) (capt_webhook_faulty_objects{state="drifted"}) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Some live Workspaces differ from their manifests. Run "capt-webhook plan" to see the differences.
