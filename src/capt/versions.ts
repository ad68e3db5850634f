import { type Crd, getNestedSchema, type Schema } from '../kube/crd.ts';
import { type CrdTable, decodeCrdTable, listCaptVersions } from './crd-table.ts';
import { MACHINE_TEMPLATE } from './kinds.ts';
import { NODE_GROUP_PATH } from './node-group.ts';
import crdTableJson from './crd-table.json' with { type: 'json' };

// A CAPT version, such as 0.4, is a series of releases with identical CRDs. The bundled CRDs serve `check`
// and `next` without a cluster, and the policy file's schema. The server validates against the installed
// CRDs.

const CRD_TABLE = crdTableJson as unknown as CrdTable;

/** Oldest first. */
export const CAPT_VERSIONS = listCaptVersions(CRD_TABLE);

export function getBundledCrds(captVersion: string): Crd[] {
  return decodeCrdTable(CRD_TABLE, captVersion);
}

/** Returns the schema of a CaptMachineTemplate's node group fields for each CAPT version and API version. */
export function getNodeGroupSchemas(): Schema[] {
  return CAPT_VERSIONS.flatMap(getBundledCrds)
    .filter(({ spec }) => spec.names.plural === MACHINE_TEMPLATE.plural)
    .flatMap(({ spec }) => spec.versions)
    .flatMap(({ schema }) => getNestedSchema(schema.openAPIV3Schema, NODE_GROUP_PATH) ?? []);
}
