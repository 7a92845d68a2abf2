import js from "@eslint/js";
import typescript from "typescript-eslint";

const globals = ["AbortController", "AbortSignal", "Buffer", "URL", "process"];

export default [
  { ignores: ["dist"] },
  js.configs.recommended,
  { languageOptions: { globals: Object.fromEntries(globals.map((name) => [name, "readonly"])) } },
  ...typescript.configs.recommendedTypeChecked.map((config) => ({ ...config, files: ["src/*.ts"] })),
  { files: ["src/*.ts"], languageOptions: { parserOptions: { projectService: true } } },
];
