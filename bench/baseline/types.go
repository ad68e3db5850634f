package main

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var groupVersion = schema.GroupVersion{Group: "infrastructure.cluster.x-k8s.io", Version: "v1beta1"}

type CaptMachineTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              struct {
		Template struct {
			Spec NodeGroup `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

type NodeGroup struct {
	WorkspaceTemplateRef Reference         `json:"workspaceTemplateRef"`
	NodeType             string            `json:"nodeType"`
	InstanceType         string            `json:"instanceType,omitempty"`
	Scaling              *Scaling          `json:"scaling,omitempty"`
	Labels               map[string]string `json:"labels,omitempty"`
	Taints               []corev1.Taint    `json:"taints,omitempty"`
	AdditionalTags       map[string]string `json:"additionalTags,omitempty"`
}

type Reference struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
}

type Scaling struct {
	MinSize     int32 `json:"minSize"`
	MaxSize     int32 `json:"maxSize"`
	DesiredSize int32 `json:"desiredSize"`
}

func (in *CaptMachineTemplate) DeepCopyObject() runtime.Object {
	out := *in
	in.ObjectMeta.DeepCopyInto(&out.ObjectMeta)
	nodeGroup := &out.Spec.Template.Spec
	nodeGroup.Labels, nodeGroup.AdditionalTags = maps.Clone(nodeGroup.Labels), maps.Clone(nodeGroup.AdditionalTags)
	nodeGroup.Taints = nil
	for _, taint := range in.Spec.Template.Spec.Taints {
		nodeGroup.Taints = append(nodeGroup.Taints, *taint.DeepCopy())
	}
	if nodeGroup.Scaling != nil {
		nodeGroup.Scaling = new(*nodeGroup.Scaling)
	}
	return &out
}
