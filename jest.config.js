const SLOW = "\\.slow\\.test\\.ts$";

const common = {
  testEnvironment: "node",
  runtime: require.resolve("./__tests__/support/runtime.js"),
  roots: ["<rootDir>/__tests__"],
  transform: { "\\.ts$": ["@swc/jest", { jsc: { parser: { syntax: "typescript" }, target: "es2022" } }] },
  setupFiles: ["<rootDir>/__tests__/support/environment.ts"],
};

module.exports = {
  projects: [
    {
      ...common,
      displayName: "quick",
      testRegex: "\\.test\\.ts$",
      testPathIgnorePatterns: [SLOW],
      setupFilesAfterEnv: ["<rootDir>/__tests__/support/without-tools.ts"],
    },
    {
      ...common,
      displayName: "slow",
      testRegex: SLOW,
      globalSetup: "<rootDir>/__tests__/support/global-setup.ts",
    },
  ],
  testSequencer: "<rootDir>/__tests__/support/sequencer.js",
  // The limit only ends a hung test. Many tests start Terraform several times, on machines of any speed.
  testTimeout: 900_000,
  workerIdleMemoryLimit: "2GB",
};
