import { CLUSTER_API_KINDS } from '../capt/kinds.ts';
import type { KubeconfigOptions } from '../cluster/kubeconfig/load.ts';
import type { LiveClient } from '../cluster/live-client.ts';
import { type Inventory, listReferrers } from '../commands/audit/inventory.ts';
import { reportUnrenderedSources } from '../commands/check/unrendered-sources.ts';
import { generateNextTemplate } from '../commands/next/next.ts';
import { buildReferencePatches } from '../commands/next/reference-patches.ts';
import { inferTemplateNamespace, selectTemplateCluster } from '../commands/next/template-lookup.ts';
import { extractReferrers } from '../commands/referrers.ts';
import { createSchemaCandidateResolver, selectSchemaVersion } from '../commands/schema-selection.ts';
import { readManifests } from '../gitops/read-manifests.ts';
import { isObjectName } from '../kube/names.ts';
import { getObjectKey, type NamespacedName } from '../kube/objects.ts';
import { toYaml } from '../kube/yaml/write.ts';
import { isCaptManifest } from '../manifests/manifests.ts';
import type { Policy } from '../policy/policy.ts';
import { ApiReader } from '../readers/api-reader.ts';
import { quote } from '../util/text.ts';
import { connectIfRequested, connectToCluster } from './connect.ts';
import { ExitCode } from './exit-code.ts';
import type { SchemaFlags } from './flags.ts';
import { formatObjectRef, getExitCode, printStderr } from './print.ts';

export interface NextFlags extends KubeconfigOptions, SchemaFlags {
  filename?: string[];
  namespace?: string;
  set?: string[];
  unset?: string[];
  config?: string;
}

type ReferrerInventory = Pick<Inventory, 'referrers' | 'listErrors'>;

export async function runNext(name: string, flags: NextFlags, policy: Policy): Promise<number> {
  if (!isObjectName(name)) throw new Error(`${quote(name)} is not a valid CaptMachineTemplate name`);
  const connection = await (flags.filename ? connectIfRequested(flags) : connectToCluster(flags));
  const liveClient = connection?.liveClient;
  const defaultNamespace = flags.namespace ?? connection?.client.namespace ?? 'default';
  const input = await readManifests(flags.filename ?? [], {
    namespace: defaultNamespace,
    isNamespaceEnforced: false,
  });
  if (input.errors[0]) throw input.errors[0];
  printStderr(reportUnrenderedSources(input.unrenderedSources, policy).diagnostics);

  const namespace = flags.namespace ?? inferTemplateNamespace(input.manifests, name) ?? defaultNamespace;
  const templateRef = { namespace, name };
  const { manifests, crds: inputCrds } = selectTemplateCluster(input, templateRef);
  // The new template may target a later CAPT version than the cluster runs, so the flags take precedence.
  const hasSchemaFlag = flags.capt !== undefined || flags.crds !== undefined;
  const getSchemaCandidates = await createSchemaCandidateResolver({
    ...flags,
    liveClient: hasSchemaFlag ? undefined : liveClient,
  });
  const schemaCandidates = getSchemaCandidates(
    manifests.filter(isCaptManifest),
    hasSchemaFlag ? [] : inputCrds,
  );

  const edits = { assignments: flags.set ?? [], unsetFields: flags.unset ?? [] };
  const clusterReader = liveClient && new ApiReader(liveClient);
  const { nextTemplate, diagnostics } = await selectSchemaVersion(schemaCandidates, (schemas) =>
    generateNextTemplate(templateRef, { edits, manifests, clusterReader, policy, schemas }),
  );
  printStderr(diagnostics);
  const exitCode = getExitCode(diagnostics);
  if (exitCode !== ExitCode.success) return exitCode;
  process.stdout.write(toYaml([nextTemplate]));

  const referrerInventory = liveClient
    ? await listClusterReferrers(liveClient, namespace)
    : { referrers: extractReferrers(manifests), listErrors: [] };
  printReferencePatches(referrerInventory, templateRef, nextTemplate.metadata.name ?? '');
  return ExitCode.success;
}

/** Lists all namespaces if permitted, because a v1beta1 reference can cross namespaces. */
async function listClusterReferrers(liveClient: LiveClient, namespace: string): Promise<ReferrerInventory> {
  const clusterWideResult = await listReferrers(liveClient, CLUSTER_API_KINDS, { namespace: undefined });
  if (clusterWideResult.listErrors.length === 0) return clusterWideResult;
  return listReferrers(liveClient, CLUSTER_API_KINDS, { namespace });
}

function printReferencePatches(
  { referrers, listErrors }: ReferrerInventory,
  templateRef: NamespacedName,
  nextName: string,
): void {
  const patches = buildReferencePatches(referrers, templateRef, nextName);
  const templateKey = getObjectKey(templateRef);
  printStderr([
    patches.length > 0
      ? `After applying the new template, update the references to ${templateKey}:`
      : `Found no references to ${templateKey}.`,
    ...patches.flatMap(({ referrer, command }) => [`  ${formatObjectRef(referrer)}`, `    ${command}`]),
    ...listErrors.map(({ kind, reason }) => `Could not list ${kind}: ${reason}`),
  ]);
}
