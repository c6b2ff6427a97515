import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".cache/", "build/", "build-*/"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ["**/*.jsx"],
    languageOptions: { globals: globals.browser, parserOptions: { ecmaFeatures: { jsx: true } } },
  },
];
