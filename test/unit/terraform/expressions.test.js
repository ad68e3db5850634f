import assert from 'node:assert/strict';
import { test } from 'node:test';
import { findVariableReferences } from '../../../src/terraform/expressions.ts';

test('findVariableReferences returns only the references inside interpolations and directives', () => {
  const template = 'var.a $${var.b} ${f("var.c ${var.d}", x.var.e, { k = var.f }) /* var.g */} %{ if var.h }';
  assert.deepEqual(findVariableReferences(template), ['d', 'f', 'h']);
});
