// Ends a command's output early, with all that it has written so far.
import { readSync } from "node:fs";
import { type Readable, type Writable } from "node:stream";

const HELD_BYTES_MAX = 1024 * 1024; // the most that a pipe or a pty holds

function readRest(fd: number): Buffer {
  const bytes = Buffer.alloc(HELD_BYTES_MAX);
  let length = 0;
  try {
    for (let n = 1; n > 0; length += n) n = readSync(fd, bytes.subarray(length));
  } catch {
    // EAGAIN, or a pty's EIO: that was all.
  }
  return bytes.subarray(0, length);
}

/** `source` owns `fd`, and is piped to `output`. */
export function endWithRest(source: Readable, fd: number, output: Writable): void {
  if (!output.writable) return;
  source.unpipe(output);
  for (let chunk: unknown; (chunk = source.read()) !== null; ) output.write(chunk);
  if (!source.destroyed) output.write(readRest(fd));
  output.end();
  source.destroy();
}
