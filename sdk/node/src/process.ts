// A command in a sandbox, in the manner of child_process.
import { EventEmitter } from "node:events";
import { Socket } from "node:net";
import { constants } from "node:os";
import { PassThrough, pipeline, type Readable, type Writable } from "node:stream";

import { native, numberOf, type ProcessHandle, rejectUnknown, type Row, type SandboxHandle } from "./native.js";
import { Pty } from "./pty.js";
import { endWithRest } from "./rest.js";

export type Signal = NodeJS.Signals | number;

/** A descriptor must stay open until the "spawn" or "error" event. A terminal is refused. */
export type Stdio = "pipe" | "ignore" | number;

export interface SpawnOptions {
  /** Relative to the sandbox's directory. */
  cwd?: string;
  /** Added to the sandbox's environment. */
  env?: Record<string, string>;
  stdio?: Stdio | readonly [Stdio, Stdio, Stdio];
  /** A terminal in place of pipes. Errors then come on `stdout` too, and the output is not filtered. */
  pty?: { rows: number; columns: number };
  /** Sends `killSignal` to the command's process group, and emits an AbortError. */
  signal?: AbortSignal;
  /** In milliseconds. It too sends `killSignal` to the group. */
  timeout?: number;
  killSignal?: Signal;
}

interface ProcessEvents {
  spawn: [];
  error: [error: Error];
  exit: [code: number | null, signal: NodeJS.Signals | null];
  close: [code: number | null, signal: NodeJS.Signals | null];
}

const [NULL, PIPE, PTY] = [-5001, -5002, -5003];

function sourceOf(stdio: Stdio, pty: boolean): number {
  if (typeof stdio === "number" && stdio >= 0) return stdio;
  return numberOf(stdio, ["pipe", "ignore"]) === 1 ? NULL : pty ? PTY : PIPE;
}

function signalNumber(signal: Signal): number {
  if (typeof signal === "number") return signal;
  if (!Object.hasOwn(constants.signals, signal)) throw new TypeError(`there is no signal ${signal}`);
  return constants.signals[signal];
}

function signalName(number: number): NodeJS.Signals | null {
  const names = Object.keys(constants.signals) as NodeJS.Signals[];
  return names.find((name) => constants.signals[name] === number) ?? null;
}

function ignore(): void {
  // The streams have the error already.
}

export class SandboxProcess extends EventEmitter<ProcessEvents> {
  readonly stdin: Writable | null;
  readonly stdout: Readable | null;
  readonly stderr: Readable | null;
  /** Negative, an errno, if the command could not be started. */
  exitCode: number | null = null;
  signalCode: NodeJS.Signals | null = null;
  killed = false;

  readonly #streams: (PassThrough | null)[];
  readonly #queued: (() => void)[] = []; // until it has started
  readonly #cleanups: (() => void)[] = [];
  readonly #enders: (() => void)[] = []; // one for each output
  #handle?: ProcessHandle;
  #pty?: Pty;
  #ended = false;

  /** @internal */
  constructor(sandbox: SandboxHandle, argv: Row, options: SpawnOptions) {
    super();
    const { cwd, env = {}, stdio = "pipe", pty, signal, timeout, killSignal = "SIGTERM", ...rest } = options;
    const sources = (typeof stdio === "object" ? stdio : [stdio, stdio, stdio]).map((each) => sourceOf(each, !!pty));
    const rows = [argv, ...Object.entries(env).map((pair) => ["variable", ...pair])];
    const ending = signalNumber(killSignal);

    rejectUnknown(rest);
    if (sources.length !== 3 || (pty && options.stdio !== undefined)) {
      throw new TypeError("stdio names three streams, and does not go with pty");
    }
    if (cwd !== undefined) rows.push(["directory", cwd]);
    this.#streams = sources.map((source, n) => (source === PIPE || (pty && n < 2) ? new PassThrough() : null));
    [this.stdin = null, this.stdout = null, this.stderr = null] = this.#streams;

    const size = [pty?.rows ?? 0, pty?.columns ?? 0];
    const started = signal?.aborted
      ? Promise.reject(abortError(signal))
      : native.spawn(sandbox, rows, [...sources, ...size]);
    if (signal && !signal.aborted) this.#abortOn(signal, ending);
    if (timeout !== undefined && timeout > 0) {
      const timer = setTimeout(() => this.#giveUp(ending), timeout);
      this.#cleanups.push(() => {
        clearTimeout(timer);
      });
    }
    void this.#follow(started, !!pty);
  }

  /** Returns false if the command has ended. */
  kill(signal: Signal = "SIGTERM"): boolean {
    return this.#signal(signalNumber(signal), 0);
  }

  /** The same for its process group, or the foreground job of its pty. */
  killGroup(signal: Signal = "SIGTERM"): boolean {
    return this.#signal(signalNumber(signal), 1);
  }

  resize(rows: number, columns: number): void {
    if (this.#handle) this.#pty?.resize(rows, columns);
    else this.#queued.push(() => this.#pty?.resize(rows, columns));
  }

  #signal(number: number, toGroup: number): boolean {
    if (this.#ended) return false;
    if (!this.#handle) this.#queued.push(() => this.#signal(number, toGroup));
    else if (native.signal(this.#handle, number, toGroup) < 0) return false;
    return (this.killed = true);
  }

  // What an ended command has left running may still hold its output, and would keep "close" from coming.
  #giveUp(ending: number): boolean {
    if (this.killGroup(ending)) return true;
    for (const end of this.#enders) end();
    return false;
  }

  #abortOn(signal: AbortSignal, ending: number): void {
    const abort = () => {
      if (this.#giveUp(ending)) this.emit("error", abortError(signal));
    };
    signal.addEventListener("abort", abort, { once: true });
    this.#cleanups.push(() => {
      signal.removeEventListener("abort", abort);
    });
  }

  #connect(handle: ProcessHandle, pty: boolean): void {
    const [input, output] = this.#streams;
    if (pty && input && output && handle.stdin >= 0) {
      this.#pty = new Pty(handle.stdin, input, output);
      this.#enders.push(this.#pty.end);
      return;
    }
    [handle.stdin, handle.stdout, handle.stderr].forEach((fd, n) => {
      const stream = this.#streams[n];
      if (!stream) return;
      if (fd < 0) stream.end();
      else if (n === 0) pipeline(stream, new Socket({ fd, readable: false, writable: true }), ignore);
      else this.#read(fd, stream);
    });
  }

  #read(fd: number, output: Writable): void {
    const source = new Socket({ fd, readable: true, writable: false });
    const end = () => {
      endWithRest(source, fd, output);
    };
    source.on("error", end).pipe(output);
    output.on("close", () => source.destroy());
    this.#enders.push(end);
  }

  // A listener that throws must not cut the rest short.
  #later(emit: () => void): void {
    process.nextTick(emit);
  }

  async #follow(started: Promise<ProcessHandle>, pty: boolean): Promise<void> {
    const outputs = [this.stdout, this.stderr].flatMap((stream) => stream ?? []);
    const closed = outputs.map((stream) => new Promise((resolve) => stream.once("close", resolve)));

    try {
      this.#handle = await started;
      this.#connect(this.#handle, pty);
      for (const step of this.#queued) step();
      this.#later(() => this.emit("spawn"));

      const status = await native.wait(this.#handle);
      const signal = status & 0x7f;
      this.signalCode = signalName(signal);
      this.exitCode = signal === 0 ? (status >> 8) & 0xff : this.signalCode ? null : 128 + signal;
      this.#later(() => this.emit("exit", this.exitCode, this.signalCode));
    } catch (error) {
      this.exitCode = (error as NodeJS.ErrnoException).errno ?? -constants.errno.ECANCELED;
      if (!this.#handle) for (const stream of this.#streams) stream?.end();
      this.#later(() => this.emit("error", error as Error));
    }

    this.#ended = true;
    if (this.#handle) native.release(this.#handle);
    this.stdin?.destroy();
    // As in child_process, what nobody reads is thrown away, so that "close" comes.
    this.#later(() => {
      for (const stream of outputs) stream.resume();
    });
    await Promise.all(closed);
    for (const cleanup of this.#cleanups) cleanup();
    this.#later(() => this.emit("close", this.exitCode, this.signalCode));
  }
}

export interface SandboxProcessWithPipes extends SandboxProcess {
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
}

function abortError(signal: AbortSignal): Error {
  const error = new Error("The operation was aborted", { cause: signal.reason });
  return Object.assign(error, { name: "AbortError", code: "ABORT_ERR" });
}
