import { createRequire } from "node:module";
import type * as LogUpdate from "log-update";

export type Redraw = ReturnType<typeof LogUpdate.createLogUpdate>;

/** Text that replaces itself on a terminal. The library takes a tenth of a second to load, so a log never loads it. */
export function redrawOn(stream: NodeJS.WritableStream): Redraw {
  const { createLogUpdate } = createRequire(__filename)("log-update") as typeof LogUpdate;
  return createLogUpdate(stream, { showCursor: true });
}
