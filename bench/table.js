const formatCell = (value) =>
  typeof value === 'number' ? value.toLocaleString('en', { maximumSignificantDigits: 3 }) : (value ?? '');

export const formatRatio = (numerator, denominator = 1) => `${(numerator / denominator).toFixed(2)}x`;

export const formatPercentage = (numerator, denominator) => `${Math.round((100 * numerator) / denominator)}%`;

export function printRow(...cells) {
  console.log(`| ${cells.map(formatCell).join(' | ')} |`);
}

/**
 * Prints a blank line, the header row and the delimiter row of a Markdown table. `printRow` adds the data
 * rows.
 */
export function printTableHeader(...headings) {
  console.log();
  printRow(...headings);
  printRow(...headings.map(() => '---'));
}
