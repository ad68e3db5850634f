import { createMachineTemplate, withTemplateRef } from './fixtures.js';

const annotations = {
  count: '12',
  empty: '',
  padded: ' 3',
  octal: '0o17',
  ratio: '1e3',
  timestamp: '2026-02-28T23:30:00+02:00',
  invalidDate: '2026-02-30T00:00:00Z',
  duration: '1h30m',
  text: 'Ünï😀 x',
  flag: 'True',
};

export const TEST_OBJECTS = [
  createMachineTemplate(
    'default',
    'gpu-workers',
    {
      ...withTemplateRef('nodes', 'default'),
      instanceType: 'g5.xlarge',
      scaling: { minSize: 1, desiredSize: 2, maxSize: 8 },
      labels: { pool: 'gpu', zone: 'b' },
      taints: [
        { key: 'gpu', value: 'yes', effect: 'NoSchedule' },
        { key: 'batch', effect: 'NoExecute' },
      ],
    },
    { labels: { team: 'ml' }, annotations },
  ),
  createMachineTemplate('default', 'plain', { ...withTemplateRef('nodes', 'default'), nodeType: 'Fargate' }),
];

/** Splits `text` into one expression per line, and expands the field path abbreviations. */
const parseExpressions = (text) =>
  text
    .trim()
    .replaceAll('NODE_GROUP', 'object.spec.template.spec')
    .replaceAll('ANNOTATIONS', 'object.metadata.annotations')
    .replaceAll('NAME', 'object.metadata.name')
    .split('\n');

/**
 * Expressions that Kubernetes and the policy both compile. Some intentionally evaluate to false or to
 * an error.
 */
export const SUPPORTED_EXPRESSIONS = parseExpressions(String.raw`
int(ANNOTATIONS.count) > 10
int(ANNOTATIONS.empty) == 0
int(ANNOTATIONS.padded) == 3
int(ANNOTATIONS.octal) == 15
int(ANNOTATIONS.ratio) == 1000
int(ANNOTATIONS.count + '9223372036854775808') > 0
uint(ANNOTATIONS.count) == 12u
int(2.9) == 2 && int(-2.9) == -2
double(ANNOTATIONS.ratio) == 1000.0
double(ANNOTATIONS.empty) == 0.0
double(ANNOTATIONS.padded) == 3.0
bool(ANNOTATIONS.flag)
bool(ANNOTATIONS.count)
string(NODE_GROUP.scaling.maxSize) == '8'
string(1000000.0) == '1e+06' && string(0.5) == '0.5'
string(duration(ANNOTATIONS.duration)) == '5400s'
timestamp(ANNOTATIONS.timestamp) < timestamp('2026-02-28T22:00:00Z')
timestamp(ANNOTATIONS.timestamp).getHours() == 21
timestamp(ANNOTATIONS.timestamp).getDayOfMonth() == 27 && timestamp(ANNOTATIONS.timestamp).getDate() == 28
timestamp(ANNOTATIONS.invalidDate) > timestamp(0)
timestamp(ANNOTATIONS.timestamp) + duration(ANNOTATIONS.duration) == timestamp('2026-02-28T23:00:00Z')
duration(ANNOTATIONS.duration) == duration('90m')
duration(ANNOTATIONS.count) > duration('1s')
duration(ANNOTATIONS.duration).getMinutes() == 90
size(ANNOTATIONS.text) == 6
ANNOTATIONS.text.charAt(3) == '😀'
ANNOTATIONS.text.indexOf('x') == 5
ANNOTATIONS.text.lastIndexOf(' ', 5) == 4
ANNOTATIONS.text.substring(3, 4) == '😀'
ANNOTATIONS.text.lowerAscii() == 'Ünï😀 x'
ANNOTATIONS.text.upperAscii() == 'ÜNï😀 X'
NAME.substring(7) == 'kers'
NAME.split('-') == ['gpu', 'workers']
NAME.split('', 2) == ['g', 'pu-workers']
NAME.split('-').join('_') == 'gpu_workers'
NAME.replace('r', 'R', 1) == 'gpu-woRkers'
NAME.replace('p', '$&') == 'g$&u-workers'
ANNOTATIONS.padded.trim() == '3'
NAME.startsWith('gpu') || NAME.endsWith('x') || NAME.contains('z')
strings.quote(NAME + '\n"\\') == '"gpu-workers\\n\\"\\\\"'
'%s has %d'.format([NAME, 3]) == 'gpu-workers has 3'
'%.2f%%'.format([0.125]) == '0.12%'
'%s'.format([NAME.split('-')]) == '["gpu", "workers"]'
NAME.matches('^[a-z]+-[[:alpha:]]+$')
NAME.matches('(?i)^GPU')
NAME.matches(ANNOTATIONS.empty + '(')
matches(NAME, '^pl')
NODE_GROUP.instanceType.find('[0-9]+') == '5'
NAME.findAll('[aeiou]') == ['u', 'o', 'e']
NAME.findAll('[aeiou]', 1).size() == 1
NAME.findAll('p*').size() == 11
NODE_GROUP.taints.map(t, t.key).isSorted()
[NODE_GROUP.scaling.minSize, NODE_GROUP.scaling.maxSize].sum() == 9
[3, 1, 2].min() == 1 && [3, 1, 2].max() == 3
[1].filter(x, x > 1).max() == 0
NAME.split('').indexOf('r') == 6
NAME.split('').lastIndexOf('r') == 9
NAME.split('-').first() == optional.of('gpu')
NAME.split('-').last().value() == 'plain'
sets.contains(['gpu', 'batch', 'spot'], NODE_GROUP.taints.map(t, t.key))
sets.equivalent(['batch', 'gpu', 'gpu'], NODE_GROUP.taints.map(t, t.key))
sets.intersects(['plain'], [NAME])
NODE_GROUP.?instanceType == optional.of('g5.xlarge')
NODE_GROUP.?instanceType != optional.none()
NODE_GROUP.?instanceType.optMap(t, t.split('.')[0]).orValue('none') == 'g5'
NODE_GROUP.?scaling.optFlatMap(s, s.?maxSize).hasValue()
NODE_GROUP.?labels[?'pool'].or(optional.of('any')).value() == 'any'
optional.ofNonZeroValue(ANNOTATIONS.empty).hasValue()
NODE_GROUP.?instanceType.value() == 'g5.xlarge'
has(NODE_GROUP.scaling) && has(NODE_GROUP.scaling.maxSize)
has(NODE_GROUP.scaling.maxSize)
has(NODE_GROUP.?scaling.maxSize)
has(object.metadata.labels.constructor)
'constructor' in NODE_GROUP.labels
NODE_GROUP.labels['__proto__'] == 'x'
NODE_GROUP.labels == {'zone': 'b', 'pool': 'gpu'}
{1: 'one'}[1] == 'one' && !(2 in {1: 'one'})
NODE_GROUP.labels.all(key, value, key.size() == 4 && value != '')
NODE_GROUP.taints.exists(index, taint, index == 1 && taint.value == 'x')
NODE_GROUP.taints.existsOne(index, taint, has(taint.value))
NODE_GROUP.taints.exists_one(t, t.effect == 'NoExecute')
NODE_GROUP.taints.exists(t, t.value == 'yes')
NODE_GROUP.taints.all(t, t.value == 'no')
NODE_GROUP.taints.transformList(index, taint, index > 0, taint.key) == ['batch']
NODE_GROUP.labels.transformMap(key, value, value.size()) == {'pool': 3, 'zone': 1}
NODE_GROUP.scaling.maxSize == 8.0
NODE_GROUP.scaling.maxSize < 8.5
NODE_GROUP.scaling.maxSize in [8.0]
NODE_GROUP.scaling.maxSize / 3 == 2 && -NODE_GROUP.scaling.maxSize % 3 == -2
NODE_GROUP.scaling.maxSize / (NODE_GROUP.scaling.minSize - 1) > 0
NODE_GROUP.scaling.maxSize * 9223372036854775807 > 0
NODE_GROUP.scaling.maxSize == '8'
NODE_GROUP.scaling.maxSize > 5 || true
NODE_GROUP.scaling.maxSize > 5 && false
type(NODE_GROUP.scaling.maxSize) == int
type(NODE_GROUP.labels) == map
NODE_GROUP.taints[2].key == 'x'
NAME < 'h' && 'z' < 'é'
size(bytes(ANNOTATIONS.text)) == 11
oldObject == null && request.operation == 'CREATE'
request.name == NAME && request.kind.kind == object.kind
namespaceObject.metadata.labels['kubernetes.io/metadata.name'] == request.namespace
has(namespaceObject.metadata.annotations)
`);

/**
 * Kubernetes 1.34 implements these list functions, but rejects a new ValidatingAdmissionPolicy that uses
 * them. Each expression is true for `TEST_OBJECTS[0]`.
 */
export const LIST_EXTENSION_EXPRESSIONS = parseExpressions(`
NODE_GROUP.taints.map(t, t.key).sort() == ['batch', 'gpu']
NODE_GROUP.taints.sortBy(t, t.key)[0].key == 'batch'
NAME.split('').distinct().size() == 10
NAME.split('').slice(1, 6).size() == 5
NAME.split('-').reverse()[0] == 'workers'
[[1], [2, 3]].flatten() == [1, 2, 3]
lists.range(3) == [0, 1, 2]
`);

/**
 * Expressions that only Kubernetes compiles, mapped to a pattern for the feature that the policy error
 * names.
 */
export const UNSUPPORTED_EXPRESSIONS = {
  "quantity('1Gi').isLessThan(quantity('2Gi'))": 'quantity',
  "isURL('https://example.com')": 'isURL',
  "cidr('10.0.0.0/8').containsIP('10.0.0.1')": 'cidr',
  "semver('1.2.3').major() == 1": 'semver',
  "authorizer.group('').resource('pods').check('get').allowed()": 'authorizer',
  '[?object.metadata.?name].size() == 1': String.raw`\[\?x\]`,
  "'%x'.format([10]) == 'a'": '%x',
};
