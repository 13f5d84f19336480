// The master of a command's pty, joined to streams.
import { readSync, writeSync } from "node:fs";
import { type Readable, type Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { ReadStream } from "node:tty";

import { hasCode, native } from "./native.js";

const RETRY_MS = 5;
const HELD_BYTES_MAX = 256 * 1024; // more than a pty holds

export class Pty {
  readonly #fd: number;
  readonly #reader: ReadStream; // which owns the descriptor

  constructor(fd: number, input: Readable, output: Writable) {
    this.#fd = fd;
    this.#reader = new ReadStream(fd);
    this.#reader.pipe(output, { end: false });
    // A master ends in EIO. By then all has been read, but some may be waiting here for a slow consumer.
    this.#reader.on("error", () => {
      for (let chunk: unknown; (chunk = this.#reader.read()) !== null; ) output.write(chunk);
      output.end();
    });
    // libuv takes a hang-up after a short read for the end, but all of a pty's reads are short.
    this.#reader.prependListener("end", () => output.end(this.#rest()));
    output.on("close", () => this.#reader.destroy());
    this.#type(input).catch(() => input.destroy());
  }

  resize(rows: number, columns: number): void {
    if (!this.#reader.destroyed) native.resize(this.#fd, rows, columns);
  }

  #rest(): Buffer {
    const bytes = Buffer.alloc(HELD_BYTES_MAX);
    let length = 0;
    try {
      for (let n = 1; n > 0; length += n) n = readSync(this.#fd, bytes.subarray(length));
    } catch {
      // EIO: that was all.
    }
    return bytes.subarray(0, length);
  }

  // Not tty.WriteStream, which holds up the whole event loop for as long as the command does not read.
  async #type(input: AsyncIterable<Buffer>): Promise<void> {
    for await (let bytes of input) {
      while (bytes.length > 0 && !this.#reader.destroyed) {
        try {
          bytes = bytes.subarray(writeSync(this.#fd, bytes));
        } catch (error) {
          if (!hasCode(error, "EAGAIN")) throw error;
          await sleep(RETRY_MS);
        }
      }
    }
  }
}
