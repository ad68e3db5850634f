/** Maps each node that is on a cycle to that cycle. Every node has at most one successor. */
export function findCycles<T>(successorsByNode: Map<T, T>): Map<T, T[]> {
  const cyclesByNode = new Map<T, T[]>();
  const visitedNodes = new Set<T>();
  for (const startNode of successorsByNode.keys()) {
    const path: T[] = [];
    let node: T | undefined = startNode;
    while (node !== undefined && !visitedNodes.has(node)) {
      visitedNodes.add(node);
      path.push(node);
      node = successorsByNode.get(node);
    }
    const cycleStartIndex = node === undefined ? -1 : path.indexOf(node);
    if (cycleStartIndex < 0) continue;
    const cycle = path.slice(cycleStartIndex);
    for (const cycleNode of cycle) cyclesByNode.set(cycleNode, cycle);
  }
  return cyclesByNode;
}
