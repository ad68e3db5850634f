// Command build prints the objects that Flux would apply for one Kustomization, using the libraries of Flux's controllers.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/fluxcd/pkg/kustomize"
	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/ssa/utils"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

type buildResult struct {
	Name   string `json:"name"`
	Object any    `json:"object,omitempty"`
	Error  string `json:"error,omitempty"`
}

func main() {
	root := flag.String("root", "", "a copy of the repository, which is modified in place")
	objectsPath := flag.String("objects", "", "a file with the Kustomization, followed by the ConfigMaps that it references")
	flag.Parse()
	log.SetFlags(0)

	file, err := os.Open(*objectsPath)
	exitOnError(err)
	objects, err := utils.ReadObjects(file)
	exitOnError(err)
	kustomization := *objects[0]
	clientBuilder := fake.NewClientBuilder()
	for _, object := range objects[1:] {
		clientBuilder.WithObjects(object)
	}
	client := clientBuilder.Build()

	removeIgnoredFiles(*root)
	spec := kustomization.Object["spec"].(map[string]any)
	directory := filepath.Join(*root, spec["path"].(string))
	_, err = kustomize.NewGenerator(*root, kustomization).WriteFile(directory)
	exitOnError(err)
	resourceMap, err := kustomize.SecureBuild(*root, directory, false)
	exitOnError(err)

	results := []buildResult{}
	for _, resource := range resourceMap.Resources() {
		result := buildResult{Name: resource.GetName()}
		if _, err := kustomize.SubstituteVariables(context.Background(), client, kustomization, resource); err != nil {
			result.Error = err.Error()
		} else {
			result.Object = resource
		}
		results = append(results, result)
	}
	exitOnError(json.NewEncoder(os.Stdout).Encode(results))
}

// removeIgnoredFiles deletes the files under root that source-controller would exclude from its artifact.
func removeIgnoredFiles(root string) {
	domain := strings.Split(root, string(filepath.Separator))
	patterns, err := sourceignore.LoadIgnorePatterns(root, domain)
	exitOnError(err)
	matcher := sourceignore.NewDefaultMatcher(patterns, domain)
	exitOnError(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !matcher.Match(strings.Split(path, string(filepath.Separator)), false) {
			return err
		}
		return os.Remove(path)
	}))
}

func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
