/** IIS's Default Web Site, as far as its home page: the first default document in the machine's own web root. */
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { join } from "node:path";
import { same } from "./model/cmdlet";

/** Only root may listen on port 80, so this port stands for it. */
export const STAND_IN_HTTP_PORT = 18080;

/** In IIS's order, without Default.asp, which needs a role service that the model lacks. */
const DEFAULT_DOCUMENTS = ["Default.htm", "index.htm", "index.html", "iisstart.htm"];

function answer(root: string, request: IncomingMessage, response: ServerResponse): void {
  if (request.url !== "/" || !existsSync(root)) return void response.writeHead(404).end();
  const files = readdirSync(root);
  const [page] = DEFAULT_DOCUMENTS.flatMap((name) => files.filter((file) => same(file, name)));
  // Directory browsing is off.
  if (!page) return void response.writeHead(403).end();
  response.writeHead(200, { "Content-Type": "text/html" }).end(readFileSync(join(root, page)));
}

export class WebSite {
  private readonly servers = new Map<string, Server>();

  constructor(private readonly root: string) {}

  /** Listens on these addresses and no others. So a packet that a firewall would drop is refused here. */
  async serveOn(addresses: readonly string[]): Promise<void> {
    for (const [address, server] of this.servers) {
      if (addresses.includes(address)) continue;
      this.servers.delete(address);
      server.close().closeAllConnections();
    }
    const starting = addresses
      .filter((address) => !this.servers.has(address))
      .map((address) => {
        const server = createServer((request, response) => answer(this.root, request, response));
        this.servers.set(address, server);
        return once(server.listen(STAND_IN_HTTP_PORT, address), "listening");
      });
    await Promise.all(starting);
  }
}
