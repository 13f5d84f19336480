/* profiles: which profile a command selects, and what that adds to its command line. */
#pragma once

#include "run/setting.h"

/* The name of the profile for a command, which may be a path; NULL if there is none. */
const char *profile_of_command(const struct setting *s, const char *command);

/* Appends the commands of the shipped profiles that are on PATH. Each is a word for `paddock WORD`. */
MUST_USE int profiles_installed(struct arena *a, struct strings *out, struct error *err);

/* Whether one of these profiles is an agent's. */
MUST_USE int profiles_name_agent(const struct setting *s, const struct strings *names, bool *ret,
                                 struct error *err);

/* Whether `command` is the name of the policy's agent, and nothing on PATH has it. */
bool profile_agent_is_missing(const struct policy *p, const char *command);

/* Once the policy is loaded: sets s->argv, and the variables of agent.always and agent.yolo. */
MUST_USE int profile_launch(struct setting *s, const struct options *o, struct error *err);
