// A sandbox that serves many commands.
import { EventEmitter } from "node:events";
import { Readable } from "node:stream";

import { type Answer, type Decision, decisionOf, eventOf, type Question, type SandboxEvent } from "./events.js";
import { hasCode, native, numberOf, type SandboxHandle } from "./native.js";
import { type Action, actionNumber, type PolicyOptions, policyRows } from "./policy.js";
import { SandboxProcess, type SandboxProcessWithPipes, type SpawnOptions } from "./process.js";

/** `settled` is aborted once the question waits no longer. To throw is to say no. */
export type Approver = (question: Question, settled: AbortSignal) => Answer | Promise<Answer>;

export interface SandboxOptions extends PolicyOptions {
  /** With this, a host that the policy does not list is a question, unless a policy file says otherwise. */
  approve?: Approver;
}

interface OnlyPipes {
  stdio?: "pipe";
  pty?: undefined;
}

interface SandboxEvents {
  event: [event: SandboxEvent];
  /** `approve` has failed, or the events cannot be read. */
  error: [error: Error];
  /** The last event. `error` says why, if the sandbox was not stopped on request. */
  close: [error?: Error];
}

/** Like a server, it keeps Node running until it is closed. It also ends when this process does. */
export class Sandbox extends EventEmitter<SandboxEvents> {
  /** The run's id, for `paddock log`, `diff`, `apply` and the rest. */
  readonly id: string;

  readonly #handle: SandboxHandle;
  readonly #approve?: Approver;
  readonly #questions = new Map<string, AbortController>();
  readonly #closed: Promise<Error | undefined>;
  #ended = false;

  private constructor(handle: SandboxHandle, approve?: Approver) {
    super();
    this.id = handle.id;
    this.#handle = handle;
    this.#approve = approve;
    this.#closed = this.#listen();
  }

  static async open({ approve, ...policy }: SandboxOptions = {}): Promise<Sandbox> {
    return new Sandbox(await native.open([...policyRows(policy), ...(approve ? [["asking"]] : [])]), approve);
  }

  spawn(command: string, args?: readonly string[], options?: SpawnOptions & OnlyPipes): SandboxProcessWithPipes;
  spawn(command: string, args: readonly string[], options: SpawnOptions): SandboxProcess;
  spawn(command: string, args: readonly string[] = [], options: SpawnOptions = {}): SandboxProcess {
    return new SandboxProcess(this.#handle, [command, ...args], options);
  }

  /** As `paddock why`, with this sandbox's approvals and what its rules remember. */
  async decide(action: Action, subject: string): Promise<Decision> {
    return decisionOf(await native.decide(this.#handle, actionNumber(action), subject));
  }

  /** The events from now on, until the sandbox has ended. */
  events(): AsyncIterable<SandboxEvent> {
    const queue = new Readable({ objectMode: true, read: () => undefined });
    const add = (event: SandboxEvent) => queue.push(event);
    const end = () => queue.push(null);

    if (this.#ended) end();
    else this.on("event", add).once("close", end);
    return queue.once("close", () => this.off("event", add).off("close", end));
  }

  /** Sends TERM to everything inside, and KILL after the grace. Resolves when the workspace has been swept. */
  async close(graceSeconds = 2): Promise<void> {
    if (!Number.isInteger(graceSeconds) || graceSeconds < 0) throw new RangeError("the grace is in whole seconds");
    const failure = (this.#ended ? undefined : await this.#stop(graceSeconds)) ?? (await this.#closed);
    if (failure) throw failure;
  }

  async #stop(graceSeconds: number): Promise<Error | undefined> {
    try {
      await native.stop(this.#handle, graceSeconds);
      return undefined;
    } catch (error) {
      return error as Error;
    }
  }

  // Listeners are called by way of nextTick, so that one that throws cannot end this loop.
  async #listen(): Promise<Error | undefined> {
    try {
      for (;;) {
        const event = eventOf(await native.nextEvent(this.#handle));
        if (event) process.nextTick(() => this.emit("event", event));
        if (event?.type === "question") void this.#ask(event);
        if (event?.type === "settled") this.#questions.get(event.id)?.abort();
      }
    } catch (error) {
      if (!hasCode(error, "ESRCH")) process.nextTick(() => this.emit("error", error as Error));
    }

    const failure = await this.#stop(0);
    this.#ended = true;
    native.release(this.#handle);
    for (const question of this.#questions.values()) question.abort();
    await new Promise((resolve) => {
      process.nextTick(resolve);
      process.nextTick(() => this.emit("close", failure));
    });
    return failure;
  }

  async #ask(question: Question): Promise<void> {
    const settled = new AbortController();
    const fail = (error: unknown) => {
      if (!settled.signal.aborted) process.nextTick(() => this.emit("error", error as Error));
    };
    let answer: Answer = "no";

    this.#questions.set(question.id, settled);
    settled.signal.addEventListener("abort", () => this.#questions.delete(question.id));
    try {
      const given = (await this.#approve?.({ ...question }, settled.signal)) as Answer;
      numberOf(given, question.offers);
      answer = given;
    } catch (error) {
      fail(error);
    }
    try {
      await native.answer(this.#handle, question.id, numberOf(answer, ["no", "once", "run", "always"]));
    } catch (error) {
      if (!hasCode(error, "ENOENT", "ESRCH")) fail(error);
    }
  }
}
