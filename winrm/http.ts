/** HTTP on one socket. NTLM logs in a connection, not a request, so no pool may swap it. */
import type { X509Certificate } from "node:crypto";
import type { Duplex } from "node:stream";
import type { SecureContext } from "node:tls";
import { within } from "./deadline";
import type { Endpoint } from "./endpoint";
import { lateRefusal, localShortage, printable, WinrmError } from "./errors";
import { type HttpReply, isOnlyLineEnds, ReplyReader } from "./http-reader";
import { ownSocket } from "./own-socket";
import { proxyRefusal, throughProxy } from "./proxy";
import { openTcp } from "./tcp";
import { startTls } from "./tls";

export const SOAP_TYPE = "application/soap+xml;charset=UTF-8";

export interface Reply {
  readonly status: number;
  readonly server?: string;
  readonly contentType: string;
  /** The WWW-Authenticate lines. */
  readonly challenges: readonly string[];
  readonly body: Buffer;
}

export interface Wait {
  readonly signal?: AbortSignal;
  /** How long the host may hold this request before it starts to answer. */
  readonly holdMs?: number;
  /** How long an abort still waits for the reply. */
  readonly lingerMs?: number;
  /** Called when the login is done and the request itself is about to leave. */
  readonly onSending?: () => void;
}

export function openSocket(endpoint: Endpoint, signal?: AbortSignal): Promise<Duplex> {
  const { proxy, limits, createSocket } = endpoint;
  if (createSocket) return ownSocket(createSocket, endpoint, signal);
  return proxy ? throughProxy(endpoint, proxy, signal) : openTcp(endpoint, limits.connectMs, signal);
}

export function unexpectedStatus({ status, server, body }: Reply, { url }: Endpoint): WinrmError {
  const from = server ? ` (Server: ${server})` : "";
  const meaning =
    status === 413 ? ": the request is larger than its MaxEnvelopeSizekb" : ", which is not a WinRM reply";
  const message = `${url} answered HTTP ${status}${from}${meaning}`;
  return new WinrmError("http/status", message, {
    status,
    server,
    excerpt: printable(body.toString("utf8", 0, 200)),
  });
}

function toReply({ status, headers, body }: HttpReply): Reply {
  const server = headers.get("server")?.[0];
  return {
    status,
    server: server && printable(server, 100),
    contentType: headers.get("content-type")?.[0] ?? "",
    challenges: headers.get("www-authenticate") ?? [],
    body,
  };
}

/** The reply to the request that is under way. */
interface Awaited {
  readonly reader: ReplyReader;
  readonly resolve: (reply: Reply) => void;
  readonly reject: (error: unknown) => void;
}

export class Connection {
  private used = false;
  private listening = false;
  private awaited?: Awaited;

  private constructor(
    private readonly endpoint: Endpoint,
    private readonly socket: Duplex,
    /** The server's, on HTTPS. */
    readonly certificate?: X509Certificate,
  ) {}

  static async open(endpoint: Endpoint, signal?: AbortSignal, context?: SecureContext): Promise<Connection> {
    const plain = await openSocket(endpoint, signal);
    if (!endpoint.secure) return new Connection(endpoint, plain);
    const options = { ms: endpoint.limits.connectMs, signal, trust: endpoint.trust, context };
    const { socket, certificate } = await startTls(plain, endpoint, options);
    return new Connection(endpoint, socket, certificate);
  }

  get usable(): boolean {
    return this.socket.writable && this.socket.readable;
  }

  close(): void {
    this.socket.destroy();
  }

  async post(headers: Readonly<Record<string, string>>, body: Buffer, wait: Wait): Promise<Reply> {
    const { authority, limits, proxy, forwarded } = this.endpoint;
    const ms = limits.replyMs + (wait.holdMs ?? 0);
    const reply = await within<Reply>(
      { ...wait, ms, code: "http/timeout", what: `${authority} did not reply` },
      this.socket,
      (resolve, reject) => this.exchange(headers, body, resolve, reject),
    );
    this.used = true;
    if (proxy && forwarded && [403, 407, 502, 503, 504].includes(reply.status))
      throw proxyRefusal(proxy, authority, reply.status);
    return reply;
  }

  private exchange(
    headers: Readonly<Record<string, string>>,
    body: Buffer,
    resolve: Awaited["resolve"],
    reject: Awaited["reject"],
  ): void {
    const { socket } = this;
    const { authority, limits } = this.endpoint;
    if (!this.usable) return reject(this.broken());
    this.awaited = { reader: new ReplyReader(authority, limits.replyBytes), resolve, reject };
    // Not sooner, so that what a server says unasked, such as SSH's greeting, is read as its reply.
    if (!this.listening) this.listen();
    socket.write(Buffer.concat([Buffer.from(this.head(headers, body.length), "latin1"), body]));
  }

  /** Every value is a constant, base64 or a part of a parsed URL, so none can hold a line break. */
  private head(headers: Readonly<Record<string, string>>, bodyBytes: number): string {
    const { authority, proxy, forwarded, url, path } = this.endpoint;
    const fields = {
      Host: authority,
      Connection: "Keep-Alive",
      "User-Agent": "winfleet",
      "Content-Type": SOAP_TYPE,
      "Content-Length": bodyBytes,
      ...(forwarded ? proxy?.headers : undefined),
      ...headers,
    };
    const lines = Object.entries(fields).map(([name, value]) => `${name}: ${value}\r\n`);
    return `POST ${forwarded ? url : path} HTTP/1.1\r\n${lines.join("")}\r\n`;
  }

  private listen(): void {
    const { authority } = this.endpoint;
    this.listening = true;
    this.socket
      .on("data", (chunk: Buffer) => this.receive(chunk))
      .on("end", () => this.settle(this.awaited?.reader.end()))
      .on("close", () => this.settle(undefined))
      .on("error", (error) =>
        this.awaited?.reject(
          localShortage(error, authority) ?? lateRefusal(error, authority) ?? this.broken(error),
        ),
      )
      .resume();
  }

  private receive(chunk: Buffer): void {
    const { awaited } = this;
    if (!awaited) return isOnlyLineEnds(chunk) ? undefined : this.close();
    try {
      const reply = awaited.reader.read(chunk);
      // After a 101 the connection speaks something else, and no reply follows.
      if (reply) this.settle(reply.status === 101 ? undefined : reply);
    } catch (error) {
      this.awaited = undefined;
      awaited.reject(error);
    }
  }

  /** Without a reply, the connection is at its end. */
  private settle(reply: HttpReply | undefined): void {
    const { awaited } = this;
    this.awaited = undefined;
    if (!reply?.reusable) this.close();
    if (reply) awaited?.resolve(toReply(reply));
    else awaited?.reject(this.broken(Object.assign(new Error("socket hang up"), { code: "ECONNRESET" })));
  }

  private broken(cause?: NodeJS.ErrnoException): WinrmError {
    const { authority, secure } = this.endpoint;
    const hint = secure || this.used ? "" : "; is it the HTTPS port?";
    return new WinrmError("http/closed", `${authority} closed the connection without a reply${hint}`, {
      cause,
    });
  }
}
