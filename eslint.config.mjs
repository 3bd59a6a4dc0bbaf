import { createRequire } from 'node:module';

// .ci/run installs ESLint under build/, where an import would not look.
const linters = createRequire(new URL('build/linters/node/package.json', import.meta.url));

export default [
  linters('@eslint/js').configs.recommended,
  {
    languageOptions: { globals: linters('globals').nodeBuiltin },
    rules: { eqeqeq: 'error', 'no-shadow': 'error', 'no-var': 'error', 'prefer-const': 'error' },
  },
];
