/**
 * Reads one HTTP/1.1 reply to a POST (RFC 9112), and refuses what Node's own parser refuses. Node's client
 * is not used, because setting up its streams for each request cost more than all the rest of WinRM.
 */
import { maxHeaderSize } from "node:http";
import { WinrmError } from "./errors";

export interface HttpReply {
  readonly status: number;
  /** By lower-case name. */
  readonly headers: ReadonlyMap<string, readonly string[]>;
  readonly body: Buffer;
  /** The connection can carry another request. */
  readonly reusable: boolean;
}

/** Takes what it can from the start of the bytes, and says how many that were: 0 if it needs more. */
type Step = (bytes: Buffer) => number;

const EMPTY = Buffer.alloc(0);
const LINE_FEED = 0x0a;
const STATUS_LINE = /^HTTP\/1\.([01]) (\d{3})(?: [^\r]*)?$/;
const FIELD = /^([\w!#$%&'*+.^`|~-]+):([\t\x20-\x7e\x80-\xff]*)$/;
const CHUNK_SIZE = /^([\da-f]{1,12})(?:;[^\r]*)?$/i;

export function isOnlyLineEnds(bytes: Buffer): boolean {
  return bytes.every((byte) => byte === LINE_FEED || byte === 0x0d);
}

export class ReplyReader {
  private status = 0;
  private headers = new Map<string, string[]>();
  private readonly pieces: Buffer[] = [];
  private reusable = true;
  private bodyBytes = 0;
  private lineBytes = 0;
  private unread: Buffer = EMPTY;
  private endsAtClose = false;
  /** Undefined once the reply is whole. */
  private step?: Step = this.statusLine();

  constructor(
    private readonly authority: string,
    private readonly mostBodyBytes: number,
  ) {}

  /** Gives the reply once it is whole. */
  read(chunk: Buffer): HttpReply | undefined {
    let bytes = this.unread.length > 0 ? Buffer.concat([this.unread, chunk]) : chunk;
    while (this.step && bytes.length > 0) {
      const taken = this.step(bytes);
      if (taken === 0) break;
      bytes = bytes.subarray(taken);
    }
    this.unread = bytes;
    if (this.step) return undefined;
    // What follows a reply would be taken for the next one.
    return this.reply(this.reusable && isOnlyLineEnds(bytes));
  }

  /** The connection has ended. Gives the reply if that is how it ends, and nothing if it was cut off. */
  end(): HttpReply | undefined {
    return this.endsAtClose ? this.reply(false) : undefined;
  }

  private reply(reusable: boolean): HttpReply {
    const { status, headers, pieces } = this;
    return { status, headers, reusable, body: (pieces.length === 1 && pieces[0]) || Buffer.concat(pieces) };
  }

  private notHttp(): WinrmError {
    return new WinrmError("http/not-http", `${this.authority} answered with something other than HTTP`);
  }

  private line(take: (line: string) => Step | undefined): Step {
    return (bytes) => {
      const size = bytes.indexOf(LINE_FEED) + 1;
      if (this.lineBytes + (size || bytes.length) > maxHeaderSize)
        throw new WinrmError("http/too-large", `${this.authority} sent too many bytes of headers`);
      if (size === 0) return 0;
      if (bytes[size - 2] !== 0x0d) throw this.notHttp();
      this.lineBytes += size;
      this.step = take(bytes.toString("latin1", 0, size - 2));
      return size;
    };
  }

  private statusLine(): Step {
    const whole = this.line((line) => {
      if (line === "") return this.statusLine();
      const [, minor, status] = STATUS_LINE.exec(line) ?? [];
      if (!status) throw this.notHttp();
      this.status = Number(status);
      const headers = (this.headers = new Map<string, string[]>());
      return this.fields(headers, () => this.afterHeaders(minor === "1"));
    });
    return (bytes) => {
      // Another protocol may never send a line end.
      const start = bytes.toString("latin1", 0, 5);
      if (!"HTTP/".startsWith(start) && !start.startsWith("\r")) throw this.notHttp();
      return whole(bytes);
    };
  }

  private fields(into: Map<string, string[]>, next: () => Step | undefined): Step {
    const step = this.line((line) => {
      if (line === "") return next();
      const [, name, value = ""] = FIELD.exec(line) ?? [];
      if (!name) throw this.notHttp();
      const key = name.toLowerCase();
      const values = into.get(key);
      if (values) values.push(value.trim());
      else into.set(key, [value.trim()]);
      return step;
    });
    return step;
  }

  private afterHeaders(keptByDefault: boolean): Step | undefined {
    const { status, headers } = this;
    if (status >= 100 && status < 200 && status !== 101) return this.statusLine();
    const [connection = "", coding, length] = ["connection", "transfer-encoding", "content-length"].map(
      (name) => headers.get(name)?.join(),
    );
    if (length !== undefined && (coding !== undefined || !/^\d+$/.test(length))) throw this.notHttp();
    this.reusable = !/\bclose\b/i.test(connection) && (keptByDefault || /\bkeep-alive\b/i.test(connection));
    if ([101, 204, 304].includes(status)) return undefined;
    if (length !== undefined) return this.data(Number(length), undefined);
    if (/(^|[\s,])chunked$/i.test(coding ?? "")) return this.chunk();
    this.endsAtClose = true;
    return this.data(Infinity, undefined);
  }

  private chunk(): Step {
    return this.line((line) => {
      const size = Number.parseInt(CHUNK_SIZE.exec(line)?.[1] ?? "", 16);
      if (Number.isNaN(size)) throw this.notHttp();
      // The limit on the body bounds the number of these lines.
      this.lineBytes = 0;
      if (size === 0) return this.fields(new Map(), () => undefined);
      const lineEnd = this.line((rest) => {
        if (rest !== "") throw this.notHttp();
        return this.chunk();
      });
      return this.data(size, lineEnd);
    });
  }

  private data(size: number, next: Step | undefined): Step | undefined {
    let left = size;
    if (left === 0) return next;
    return (bytes) => {
      const piece = bytes.length > left ? bytes.subarray(0, left) : bytes;
      if ((this.bodyBytes += piece.length) > this.mostBodyBytes)
        throw new WinrmError("http/too-large", `${this.authority} sent over ${this.mostBodyBytes} bytes`);
      this.pieces.push(piece);
      if ((left -= piece.length) === 0) this.step = next;
      return piece.length;
    };
  }
}
