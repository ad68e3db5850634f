import { isDeepStrictEqual } from 'node:util';
import { MACHINE_TEMPLATE } from '../capt/kinds.ts';
import type { WithClient } from '../clients/request-client.ts';
import type { AdmissionRequest } from '../kube/admission.ts';
import type { KubeObject, Resource } from '../kube/objects.ts';
import { getRuleMode } from '../policy/policy.ts';
import type { FieldError } from '../rule-api/field-error.ts';
import { ALLOWED, createFinding, type Finding, type ValidationResult } from '../rule-api/finding.ts';
import { RequestReader } from '../rule-api/request-reader.ts';
import { getInstalledFeatures } from '../rule-api/resolved-apply.ts';
import type { Rule, RuleMeta } from '../rule-api/rule.ts';
import { RuleContext } from '../rule-api/rule-context.ts';
import { crossNamespaceReferenceRule } from '../rules/references.ts';
import { getNestedField } from '../util/json.ts';
import type { EvaluationContext } from './context.ts';
import { applyExemptions, type ExemptionContext, filterExemptRules } from './exemptions.ts';
import { createLookupFindings } from './lookup-findings.ts';
import { applyModes } from './modes.ts';
import { evaluatePolicyValidations, listPreexistingFailures } from './policy-validations.ts';
import { identifyRequester } from './requester.ts';

/** Evaluates one request: runs the rules, ratchets their errors, then applies exemptions and modes. */
export class RuleEvaluator {
  readonly evaluationContext: EvaluationContext;
  readonly ruleContext: RuleContext;
  readonly exemptionContext: ExemptionContext;
  #preexistingFailures: RuleMeta[] | undefined;

  constructor(
    kind: Resource,
    request: AdmissionRequest & WithClient,
    context: EvaluationContext,
    { isAccessDenied = false } = {},
  ) {
    const { reader, policy, enforcementPoint, deadline = Infinity, isUnrendered } = context;
    this.evaluationContext = context;
    this.ruleContext = new RuleContext(kind, request, {
      reader: new RequestReader(reader, deadline),
      enforcementPoint,
      accessMode: getRuleMode(crossNamespaceReferenceRule, policy),
      isAccessDenied,
    });
    const { operation, client, userInfo } = request;
    const { object } = this.ruleContext;
    this.exemptionContext = {
      kind,
      operation,
      object,
      client,
      username: userInfo?.username,
      policy,
      isUnrendered,
    };
  }

  async evaluate(
    rules: readonly Rule[],
    { includePolicyValidations = false } = {},
  ): Promise<ValidationResult> {
    const { kind, request, reader } = this.ruleContext;
    const isSpecChanged = this.#isSpecChanged();
    // A DELETE is irreversible, so its rules must not rely on the possibly stale `ResourceReader.cache`.
    if (request.operation === 'DELETE') reader.disableCacheReads();

    const ruleResults: (Finding[] | Promise<Finding[]>)[] = [];
    for (const rule of filterExemptRules(rules, this.exemptionContext)) {
      const ruleResult = this.#shouldRun(rule, isSpecChanged) ? this.#evaluateRule(rule) : undefined;
      if (ruleResult) ruleResults.push(ruleResult);
    }
    const findings: Finding[] = [];
    // oxlint-disable-next-line typescript/await-thenable
    for (const ruleFindings of await Promise.all(ruleResults))
      if (ruleFindings.length > 0) findings.push(...ruleFindings);

    if (includePolicyValidations && isSpecChanged && this.evaluationContext.policy.hasValidations(kind))
      findings.push(...(await this.#evaluatePolicy()));
    return this.buildResult(findings);
  }

  /** Adds the failed lookups to `ruleFindings`, and applies exemptions and modes. */
  buildResult(ruleFindings: Finding[]): ValidationResult | Promise<ValidationResult> {
    const findings = [...ruleFindings, ...createLookupFindings(this.ruleContext)].filter(
      (finding) => !this.#dependsOnUnrenderedVariable(finding),
    );
    return findings.length === 0 ? ALLOWED : this.#applyExemptions(findings);
  }

  /** Returns undefined, without allocating a promise, if a synchronous rule reports no error. */
  #evaluateRule(rule: Rule): Finding[] | Promise<Finding[]> | undefined {
    const errors = rule.validate?.(this.ruleContext) ?? [];
    if (errors instanceof Promise) return this.#revalidateAndRatchet(rule, errors);
    if (errors.length === 0) return undefined;
    return this.#shouldRatchet(rule)
      ? this.#revalidateAndRatchet(rule, errors)
      : errors.map((error) => createFinding(rule, error));
  }

  /**
   * Runs `rule` again without `ResourceReader.cache` if its errors may stem from a stale cache. Then, if
   * ratcheting applies, drops the errors that `oldObject` also has.
   */
  async #revalidateAndRatchet(
    rule: Rule,
    initialErrors: FieldError[] | Promise<FieldError[]>,
  ): Promise<Finding[]> {
    const { ruleContext } = this;
    const { reader, object } = ruleContext;
    try {
      let errors = await initialErrors;
      if (errors.length === 0) return [];
      reader.disableCacheReads();
      if (reader.hasUsedCache) errors = (await rule.validate?.(ruleContext)) ?? [];

      const oldContext = errors.length > 0 && this.#shouldRatchet(rule) ? ruleContext.oldContext : undefined;
      if (oldContext) {
        const oldErrors = (await rule.validate?.(oldContext)) ?? [];
        const oldFingerprints = new Set(oldErrors.map((error) => getFingerprint(error, oldContext.object)));
        errors = errors.filter((error) => !oldFingerprints.has(getFingerprint(error, object)));
      }
      return errors.map((error) => createFinding(rule, error));
    } catch (error) {
      reader.recordError(error, rule.id);
      return [];
    }
  }

  async #evaluatePolicy(): Promise<Finding[]> {
    const { policy } = this.evaluationContext;
    const findings = await evaluatePolicyValidations(this.ruleContext, policy);
    const oldContext =
      findings.length > 0 && this.#supportsRatcheting() ? this.ruleContext.oldContext : undefined;
    if (oldContext) this.#preexistingFailures = await listPreexistingFailures(oldContext, policy);
    return findings;
  }

  async #applyExemptions(findings: Finding[]): Promise<ValidationResult> {
    const { ruleContext } = this;
    const { policy } = this.evaluationContext;
    const requester = await identifyRequester(ruleContext, policy);
    const features = findings.some(({ failureMode }) => failureMode)
      ? await getInstalledFeatures(ruleContext.reader).catch(() => undefined)
      : undefined;
    const exemptionContext: ExemptionContext = {
      ...this.exemptionContext,
      ...requester,
      features,
      preexistingFailures: this.#preexistingFailures,
    };
    return applyModes(applyExemptions(findings, exemptionContext), ruleContext.object, policy);
  }

  /** An unchanged spec is not validated again, so that an invalid object's metadata can still be updated. */
  #isSpecChanged(): boolean {
    const { kind, object, oldObject } = this.ruleContext;
    if (!oldObject) return true;
    return kind === MACHINE_TEMPLATE
      ? this.ruleContext.specChanges.length > 0
      : !isDeepStrictEqual(oldObject.spec, object.spec);
  }

  /** A CaptMachineTemplate is immutable and can only be replaced, so its whole new spec must be valid. */
  #supportsRatcheting(): boolean {
    return this.ruleContext.oldObject !== undefined && this.ruleContext.kind !== MACHINE_TEMPLATE;
  }

  #shouldRatchet(rule: Rule): boolean {
    return this.#supportsRatcheting() && !rule.getTriggerValue && !rule.isTransitionRule;
  }

  #shouldRun(rule: Rule, isSpecChanged: boolean): boolean {
    const { ruleContext } = this;
    const { enforcementPoint, policy } = this.evaluationContext;
    if (!rule.enforcementPoints.includes(enforcementPoint) || getRuleMode(rule, policy) === 'off')
      return false;
    if (!rule.getTriggerValue || !ruleContext.oldObject) return isSpecChanged;
    if (isSpecChanged && !this.#supportsRatcheting()) return true;
    const oldValue = rule.getTriggerValue(ruleContext.oldContext as RuleContext);
    return !isDeepStrictEqual(rule.getTriggerValue(ruleContext), oldValue);
  }

  /** A policy validation can read any field, so any unrendered variable could change its result. */
  #dependsOnUnrenderedVariable({ rule, path }: Finding): boolean {
    const { isUnrendered } = this.evaluationContext;
    return isUnrendered !== undefined && (rule.category === 'validation' || isUnrendered(path));
  }
}

/**
 * Returns the identity of an error for ratcheting: its `fingerprint`, or else its path and value. The
 * content of a map or list is ignored, because an error at its path applies to the collection as a whole.
 */
function getFingerprint({ fingerprint, path }: FieldError, object: KubeObject): string {
  const value = getNestedField(object, path);
  return fingerprint ?? JSON.stringify([path, typeof value === 'object' ? null : value]);
}
