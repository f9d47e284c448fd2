// tests/lint runs ESLint on a copy of this file, beside the packages that it imports.
import js from "@eslint/js";
import globals from "globals";

export default [
	js.configs.recommended,
	{
		languageOptions: { globals: globals.node },
		rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" },
	},
];
