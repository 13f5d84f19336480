// The addon. Its numbers are those of paddock.h, and a row is the name of a setter with its arguments.
import { createRequire } from "node:module";

export type Row = readonly string[];
export type RawEvent = [kind: number, fields: Record<string, string>];

export interface SandboxHandle {
  readonly id: string;
}

/** The descriptors are ours to close, or -1. */
export interface ProcessHandle {
  readonly stdin: number;
  readonly stdout: number;
  readonly stderr: number;
}

interface Native {
  readonly version: string;
  check(policy: Row[]): Promise<void>;
  consult(policy: Row[], action: number, subject: string): Promise<RawEvent>;
  open(policy: Row[]): Promise<SandboxHandle>;
  decide(sandbox: SandboxHandle, action: number, subject: string): Promise<RawEvent>;
  nextEvent(sandbox: SandboxHandle): Promise<RawEvent>;
  answer(sandbox: SandboxHandle, id: string, reply: number): Promise<void>;
  stop(sandbox: SandboxHandle, graceSeconds: number): Promise<void>;
  spawn(sandbox: SandboxHandle, argvAndRows: Row[], streamsAndSize: number[]): Promise<ProcessHandle>;
  wait(process: ProcessHandle): Promise<number>;
  signal(process: ProcessHandle, signal: number, toGroup: number): number;
  resize(fd: number, rows: number, columns: number): void;
  release(handle: SandboxHandle | ProcessHandle): void;
}

export const native = createRequire(import.meta.url)("../paddock.node") as Native;

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

/** The place of `word` among `words`, which is its number in paddock.h. */
export function numberOf<T>(word: T, words: readonly T[]): number {
  const number = words.indexOf(word);
  if (number < 0) throw new TypeError(`expected one of ${words.join(", ")}, but got ${String(word)}`);
  return number;
}

/** Misspelt, an option that takes something away would be lost in silence. */
export function rejectUnknown(rest: object): void {
  const [name] = Object.keys(rest);
  if (name !== undefined) throw new TypeError(`there is no option "${name}"`);
}
