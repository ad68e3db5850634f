// Command flux-driver applies and prunes manifests with Flux's server-side apply library, as kustomize-controller does.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"slices"

	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"
)

func main() {
	name := flag.String("name", "app", "the Kustomization's name")
	applyPath := flag.String("apply", "", "the manifests to apply")
	previousPath := flag.String("previous", "", "the manifests of the previous revision; objects that are not in -apply are pruned")
	force := flag.Bool("force", false, "delete and recreate objects whose immutable fields changed")
	flag.Parse()
	log.SetFlags(0)
	runtimelog.SetLogger(runtimelog.Log.WithSink(runtimelog.NullLogSink{}))

	kubeClient, err := client.New(config.GetConfigOrDie(), client.Options{})
	exitOnError(err)
	owner := ssa.Owner{Field: "kustomize-controller", Group: "kustomize.toolkit.fluxcd.io"}
	manager := ssa.NewResourceManager(kubeClient, nil, owner)
	manager.SetConcurrency(4)

	objects := readObjects(*applyPath)
	manager.SetOwnerLabels(objects, *name, "flux-system")
	applyOptions := ssa.DefaultApplyOptions()
	applyOptions.Force = *force
	_, err = manager.ApplyAll(context.Background(), objects, applyOptions)
	exitOnError(err)

	staleObjects := slices.DeleteFunc(readObjects(*previousPath), func(previousObject *unstructured.Unstructured) bool {
		return slices.ContainsFunc(objects, func(object *unstructured.Unstructured) bool {
			return utils.FmtUnstructured(object) == utils.FmtUnstructured(previousObject)
		})
	})
	deleteOptions := ssa.DefaultDeleteOptions()
	deleteOptions.Inclusions = manager.GetOwnerLabels(*name, "flux-system")
	_, err = manager.DeleteAll(context.Background(), staleObjects, deleteOptions)
	exitOnError(err)
}

func readObjects(path string) []*unstructured.Unstructured {
	file, err := os.Open(path)
	exitOnError(err)
	defer file.Close()
	objects, err := utils.ReadObjects(file)
	exitOnError(err)
	return objects
}

func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
