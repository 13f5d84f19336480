// What a sandbox tells its owner. The texts are safe to print, but the workload may have chosen them.
import type { RawEvent } from "./native.js";

export interface Decision {
  type: "decision";
  allowed: boolean;
  /** "ask" comes only from `decide`: the action would be a question. */
  verdict: "allow" | "deny" | "ask";
  kind: string;
  target: string;
  rule?: string;
  reason?: string;
  /** What would allow it. */
  cure?: string;
  address?: string;
  program?: string;
  secret?: string;
  audit?: "true";
  time?: string;
}

export type Answer = "no" | "once" | "run" | "always";

export interface Question {
  type: "question";
  id: string;
  /** "connect" for HOST:PORT, "request" for METHOD URL, or "open" for a page. Say no to any other. */
  kind: string;
  target: string;
  title: string;
  detail?: string;
  offers: Answer[];
  /** Until it is a no. */
  seconds: number;
}

export interface Settled {
  type: "settled";
  id: string;
}

/** A line of the run's log that is no decision. */
export interface LogLine {
  type: "log";
  kind: string;
  time: string;
  [field: string]: string | undefined;
}

/** A line that `paddock run` would have shown the user. */
export interface Notice {
  type: "notice";
  message: string;
}

export type SandboxEvent = Decision | Question | Settled | LogLine | Notice;

/** @internal */
export function decisionOf([, fields]: RawEvent): Decision {
  return { ...fields, type: "decision", allowed: fields.verdict === "allow" } as Decision;
}

/** @internal A later library may have more kinds, which are left out. */
export function eventOf(raw: RawEvent): SandboxEvent | undefined {
  const [kind, fields] = raw;
  const type = [undefined, "decision", "question", "settled", "log", "notice"][kind];
  if (type === "decision") return decisionOf(raw);
  if (type === "question") {
    return { ...fields, type, offers: fields.offers?.split(" "), seconds: Number(fields.seconds) } as Question;
  }
  return type === undefined ? undefined : ({ ...fields, type } as SandboxEvent);
}
