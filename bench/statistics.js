/** `quantile` is between 0 and 1. */
export const getQuantile = (values, quantile) =>
  values.toSorted((left, right) => left - right)[Math.floor((values.length - 1) * quantile)];

export const getMedian = (values) => getQuantile(values, 0.5);

export const getGeometricMean = (values) =>
  values.reduce((product, value) => product * value) ** (1 / values.length);

export async function measureDurationMs(operation) {
  const startTime = performance.now();
  await operation();
  return performance.now() - startTime;
}

export async function measureMedianDurationMs(operation, roundCount = 3) {
  const durationsMs = [];
  for (let round = 0; round < roundCount; round++) durationsMs.push(await measureDurationMs(operation));
  return getMedian(durationsMs);
}
