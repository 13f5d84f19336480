// The master of a command's pty, joined to streams.
import { writeSync } from "node:fs";
import { type Readable, type Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { ReadStream } from "node:tty";

import { hasCode, native } from "./native.js";
import { endWithRest } from "./rest.js";

const RETRY_MS = 5;

export class Pty {
  readonly end: () => void;
  readonly #fd: number;
  readonly #reader: ReadStream; // which owns the descriptor

  constructor(fd: number, input: Readable, output: Writable) {
    this.#fd = fd;
    this.#reader = new ReadStream(fd);
    this.#reader.pipe(output, { end: false });
    this.end = () => {
      endWithRest(this.#reader, fd, output);
    };
    // A master ends in EIO. By then all has been read, but some may be waiting here for a slow consumer.
    this.#reader.on("error", this.end);
    // libuv takes a hang-up after a short read for the end, but all of a pty's reads are short.
    this.#reader.prependListener("end", this.end);
    output.on("close", () => this.#reader.destroy());
    this.#type(input).catch(() => input.destroy());
  }

  resize(rows: number, columns: number): void {
    if (!this.#reader.destroyed) native.resize(this.#fd, rows, columns);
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
