import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error", "no-shadow": "error" } },
  { files: ["page/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["_browser/*.js"], languageOptions: { globals: { ...globals.node, document: "readonly" } } },
];
