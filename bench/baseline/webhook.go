package main

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

var specPath = field.NewPath("spec", "template", "spec")

type templateWebhook struct {
	cacheReader, apiReader client.Reader
}

func newWorkspaceTemplateMetadata() *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(groupVersion.WithKind("WorkspaceTemplate"))
	return object
}

func (*templateWebhook) Default(_ context.Context, template *CaptMachineTemplate) error {
	if ref := &template.Spec.Template.Spec.WorkspaceTemplateRef; ref.Namespace == "" {
		ref.Namespace = template.Namespace
	}
	return nil
}

func (w *templateWebhook) ValidateCreate(ctx context.Context, template *CaptMachineTemplate) (admission.Warnings, error) {
	nodeGroup := template.Spec.Template.Spec
	fieldErrors := metavalidation.ValidateLabels(nodeGroup.Labels, specPath.Child("labels"))
	if scaling := nodeGroup.Scaling; scaling != nil && (scaling.MinSize > scaling.DesiredSize || scaling.DesiredSize > scaling.MaxSize) {
		fieldErrors = append(fieldErrors, field.Invalid(specPath.Child("scaling"), *scaling, "must have minSize <= desiredSize <= maxSize"))
	}
	key := client.ObjectKey{Namespace: nodeGroup.WorkspaceTemplateRef.Namespace, Name: nodeGroup.WorkspaceTemplateRef.Name}
	err := w.cacheReader.Get(ctx, key, newWorkspaceTemplateMetadata())
	if apierrors.IsNotFound(err) {
		err = w.apiReader.Get(ctx, key, newWorkspaceTemplateMetadata())
	}
	if apierrors.IsNotFound(err) {
		fieldErrors = append(fieldErrors, field.NotFound(specPath.Child("workspaceTemplateRef", "name"), key.Name))
	} else if err != nil {
		return nil, apierrors.NewInternalError(err)
	}
	return nil, toInvalidError(template, fieldErrors)
}

func (*templateWebhook) ValidateUpdate(_ context.Context, oldTemplate, newTemplate *CaptMachineTemplate) (admission.Warnings, error) {
	if equality.Semantic.DeepEqual(oldTemplate.Spec, newTemplate.Spec) {
		return nil, nil
	}
	return nil, toInvalidError(newTemplate, field.ErrorList{field.Forbidden(specPath, "is immutable; create a new template")})
}

func (*templateWebhook) ValidateDelete(context.Context, *CaptMachineTemplate) (admission.Warnings, error) {
	return nil, nil
}

func toInvalidError(template *CaptMachineTemplate, fieldErrors field.ErrorList) error {
	if len(fieldErrors) == 0 {
		return nil
	}
	return apierrors.NewInvalid(groupVersion.WithKind("CaptMachineTemplate").GroupKind(), template.Name, fieldErrors)
}
