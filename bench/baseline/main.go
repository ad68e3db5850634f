// Command baseline implements the core CaptMachineTemplate webhooks on controller-runtime, for comparison in
// the benchmark.
package main

import (
	"flag"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

func main() {
	host := flag.String("webhook-host", "", "HTTPS address")
	port := flag.Int("webhook-port", 9443, "HTTPS port")
	certDir := flag.String("webhook-cert-dir", "certs", "directory of tls.crt and tls.key")
	probeAddress := flag.String("health-probe-bind-address", ":8081", "address of the probes")
	metricsAddress := flag.String("metrics-bind-address", ":8080", "address of the metrics")
	shouldStrip := flag.Bool("strip", false, "drop annotations and managedFields from the cache")
	flag.Parse()
	ctrl.SetLogger(zap.New())

	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(groupVersion, &CaptMachineTemplate{})
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Scheme:                 scheme,
		Cache:                  newCacheOptions(*shouldStrip),
		HealthProbeBindAddress: *probeAddress,
		Metrics:                metrics.Options{BindAddress: *metricsAddress},
		WebhookServer:          webhook.NewServer(webhook.Options{Host: *host, Port: *port, CertDir: *certDir}),
	})
	exitOnError(err)

	ctx := ctrl.SetupSignalHandler()
	_, err = manager.GetCache().GetInformer(ctx, newWorkspaceTemplateMetadata())
	exitOnError(err)
	handler := &templateWebhook{cacheReader: manager.GetClient(), apiReader: manager.GetAPIReader()}
	exitOnError(ctrl.NewWebhookManagedBy(manager, &CaptMachineTemplate{}).WithDefaulter(handler).WithValidator(handler).Complete())
	exitOnError(manager.AddReadyzCheck("webhook", manager.GetWebhookServer().StartedChecker()))
	exitOnError(manager.Start(ctx))
}

// newCacheOptions returns options that remove annotations and managedFields from cached objects if
// shouldStrip is set. That is the smallest cache that controller-runtime supports.
func newCacheOptions(shouldStrip bool) cache.Options {
	if !shouldStrip {
		return cache.Options{}
	}
	return cache.Options{DefaultTransform: func(cachedObject any) (any, error) {
		if object, ok := cachedObject.(metav1.Object); ok {
			object.SetAnnotations(nil)
			object.SetManagedFields(nil)
		}
		return cachedObject, nil
	}}
}

func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
