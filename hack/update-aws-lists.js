// Regenerates the lists of EC2 instance types and AWS regions from the latest botocore. Requires pip.
import { execFileSync } from 'node:child_process';
import { mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';

const OUTPUT_DIRECTORY = join(import.meta.dirname, '../src/rules');

function writeJsonFile(fileName, value) {
  writeFileSync(join(OUTPUT_DIRECTORY, fileName), `${JSON.stringify(value, undefined, 2)}\n`);
}

using installDirectory = mkdtempDisposableSync(join(tmpdir(), 'botocore-'));
execFileSync('pip', ['install', '--no-deps', '--no-compile', '--target', installDirectory.path, 'botocore'], {
  stdio: 'inherit',
});
const readBotocoreFile = (path) => readFileSync(join(installDirectory.path, 'botocore/data', path));

const ec2Model = JSON.parse(gunzipSync(readBotocoreFile('ec2/2016-11-15/service-2.json.gz')).toString());
const instanceTypes = ec2Model.shapes.InstanceType.enum.toSorted();
const instanceTypesByFamily = Map.groupBy(instanceTypes, (instanceType) => instanceType.split('.')[0]);
const sizesByFamily = Object.fromEntries(
  instanceTypesByFamily
    .entries()
    .map(([family, familyTypes]) => [
      family,
      familyTypes.map((instanceType) => instanceType.split('.')[1]).join(' '),
    ]),
);
writeJsonFile('instance-types.json', sizesByFamily);

const { partitions } = JSON.parse(readBotocoreFile('partitions.json').toString());
// The numeric suffix excludes pseudo-regions such as `aws-global`.
const regions = partitions
  .flatMap((partition) => Object.keys(partition.regions))
  .filter((region) => /-\d+$/.test(region));
writeJsonFile('regions.json', regions.toSorted());

console.log(`${instanceTypes.length} instance types in ${instanceTypesByFamily.size} families`);
