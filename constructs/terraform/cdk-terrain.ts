/** Lets the constructs, which are built on cdktf, stand in a stack that is built on its fork, cdktn. */
import { TerraformElement } from "cdktf";

const RESET = "_resetResolveDiscoveredProviderFeatureUsage";

/**
 * The two libraries share their tokens and know each other's classes by the same symbols. But cdktn 0.24 also asks
 * each element to forget which of the newer provider features it used. An element of cdktf can use none.
 */
export function allowInCdkTerrainStacks(): void {
  if (RESET in TerraformElement.prototype) return;
  Object.defineProperty(TerraformElement.prototype, RESET, { value: () => undefined, writable: true });
}
