const DNS_LABEL = /^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?$/;
const DNS_SUBDOMAIN = /^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*$/;
const LABEL_NAME = /^[A-Za-z0-9](?:[-\w.]*[A-Za-z0-9])?$/;

export const OBJECT_NAME_HINT = "use up to 253 lower-case letters, digits, '-' and '.'";
export const NAMESPACE_NAME_HINT = "use up to 63 lower-case letters, digits and '-'";
export const LABEL_VALUE_HINT =
  "use up to 63 letters, digits, '-', '_' or '.', with a letter or digit at each end";
export const LABEL_KEY_HINT = `${LABEL_VALUE_HINT}, after an optional lower-case DNS prefix and '/'`;

export function isNamespaceName(text: string): boolean {
  return text.length <= 63 && DNS_LABEL.test(text);
}

export function isObjectName(text: string): boolean {
  return text.length <= 253 && DNS_SUBDOMAIN.test(text);
}

export function isLabelValue(text: string): boolean {
  return text === '' || (text.length <= 63 && LABEL_NAME.test(text));
}

export function isLabelKey(text: string): boolean {
  const slashIndex = text.indexOf('/');
  const name = text.slice(slashIndex + 1);
  return name !== '' && isLabelValue(name) && (slashIndex < 0 || isObjectName(text.slice(0, slashIndex)));
}
