root: true
extends: eslint:recommended
env: {browser: true, es6: true}
parserOptions: {ecmaVersion: 2020, sourceType: module}
globals: {AbortSignal: readonly}
rules:
  eqeqeq: error
  prefer-const: error
  semi: error
  # Names come from the cluster, and must stay text.
  no-restricted-properties: [error, {property: innerHTML}, {property: outerHTML}, {property: insertAdjacentHTML}]
