import type { Rule } from '../rule-api/rule.ts';
import * as capacity from './capacity.ts';
import * as clusterRefs from './cluster-refs.ts';
import * as dependencies from './dependencies.ts';
import * as evaluation from './evaluation.ts';
import * as foreignApplies from './foreign-applies.ts';
import { ignoredFieldRule } from './ignored-fields.ts';
import { ignoredEditRule } from './ignored-updates.ts';
import * as inputFiles from './input-files.ts';
import * as labels from './labels.ts';
import * as machineTemplate from './machine-template.ts';
import * as missingTemplates from './missing-templates.ts';
import * as modules from './modules.ts';
import { missingOutputRule } from './outputs.ts';
import * as ownedApplies from './owned-applies.ts';
import * as references from './references.ts';
import * as replicas from './replicas.ts';
import * as retention from './retention.ts';
import * as substitution from './substitution.ts';
import * as tags from './tags.ts';
import * as taints from './taints.ts';
import * as templatesInUse from './templates-in-use.ts';
import * as versionsAndRegions from './versions-and-regions.ts';
import { vpcSourceRule } from './vpc-source.ts';
import { workspaceDriftRule } from './workspace-drift.ts';
import * as workspaceNames from './workspace-names.ts';

/** The node group rules. They perform no lookups, so they can also validate policy defaults. */
export const NODE_RULES: Rule[] = [
  capacity.malformedInstanceTypeRule,
  capacity.unknownInstanceTypeRule,
  capacity.scalingOrderRule,
  capacity.scalingQuotaRule,
  capacity.fargateFieldRule,
  capacity.fargateIgnoredRule,
  labels.labelSyntaxRule,
  labels.emptyLabelValueRule,
  labels.reservedLabelRule,
  labels.kubeletLabelRule,
  labels.eksLabelRule,
  labels.longKeyRule,
  taints.taintCountRule,
  taints.taintSyntaxRule,
  taints.taintEffectRule,
  taints.duplicateTaintRule,
  tags.tagCountRule,
  tags.tagLengthRule,
  tags.reservedTagRule,
  tags.awsTagPrefixRule,
  tags.tagCharactersRule,
];

/** The built-in rules by documentation heading. Findings are reported in this order. */
export const RULE_GROUPS: Record<string, Rule[]> = {
  'Machine templates': [
    machineTemplate.immutableSpecRule,
    machineTemplate.missingSpecRule,
    machineTemplate.missingBaseRule,
    machineTemplate.placeholderRule,
    machineTemplate.prunedDefaultRule,
    machineTemplate.skippedDefaultRule,
  ],
  References: [
    references.crossNamespaceReferenceRule,
    references.invalidReferenceRule,
    references.missingReferenceRule,
    references.relatedMissingReferenceRule,
    references.deferredReferenceRule,
    references.unverifiedReferenceRule,
    references.terminatingReferenceRule,
    references.missingReferenceNamespaceRule,
    missingTemplates.missingImpliedTemplateRule,
    missingTemplates.missingMachineTemplateRule,
  ],
  'Node groups': NODE_RULES,
  'Machine sets and deployments': [
    replicas.selectorMismatchRule,
    replicas.missingSelectorRule,
    replicas.deploymentStrategyRule,
    replicas.selectorChangeRule,
  ],
  'Clusters and Workspaces': [
    vpcSourceRule,
    retention.unretainedVpcRule,
    retention.unretainedWorkspaceRule,
    foreignApplies.foreignApplyRule,
    foreignApplies.adoptedApplyRule,
    ownedApplies.applyNameChangeRule,
    workspaceNames.workspaceTakenRule,
    ignoredEditRule,
    workspaceDriftRule,
    ignoredFieldRule,
    versionsAndRegions.kubernetesVersionRule,
    versionsAndRegions.unknownRegionRule,
    versionsAndRegions.missingRegionRule,
    clusterRefs.clusterPartKindRule,
    clusterRefs.clusterPartNameRule,
    clusterRefs.missingClusterPartRule,
    workspaceNames.waitForApplyRule,
    workspaceNames.waitCycleRule,
  ],
  Terraform: [
    modules.terraformSyntaxRule,
    modules.moduleSourceRule,
    modules.undeclaredVariableRule,
    modules.unsetVariableRule,
    substitution.brokenSubstitutionRule,
    substitution.brokenModuleRule,
    substitution.undefinedVariableRule,
    missingOutputRule,
    dependencies.missingProviderConfigRule,
    dependencies.sharedSecretRule,
    dependencies.unmadeDependencyRule,
  ],
  Deletions: [
    retention.retainedVpcDeleteRule,
    foreignApplies.foreignApplyDeleteRule,
    ownedApplies.applyInUseRule,
    templatesInUse.workspaceTemplateInUseRule,
    templatesInUse.machineTemplateInUseRule,
  ],
  Files: [
    evaluation.invalidObjectRule,
    inputFiles.repeatedKeyRule,
    inputFiles.unrenderedVariableRule,
    inputFiles.unrenderedSourceRule,
    inputFiles.emptiedVariableRule,
    inputFiles.brokenFluxSubstitutionRule,
    inputFiles.ambiguousClusterRule,
  ],
  Evaluation: [
    evaluation.uncheckedRule,
    evaluation.unverifiedNamespaceRule,
    evaluation.createUnknownAcknowledgementRule(() => RULE_IDS),
  ],
};

export const RULES = Object.values(RULE_GROUPS).flat();
export const RULE_IDS: string[] = RULES.map(({ id }) => id);
