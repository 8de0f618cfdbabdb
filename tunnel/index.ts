/** Connections to the ports of EC2 instances, through Session Manager. See docs/internals/tunnel.md. */
export { TunnelError } from "./errors";
export { Tunnels } from "./tunnels";
export type { SessionService, Target, Ticket, TunnelLimits } from "./types";
