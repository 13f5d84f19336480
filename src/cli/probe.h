/* probe: what `paddock doctor` tries from inside a real sandbox, on things that it made itself. */
#pragma once

#include "base/buf.h"

/* Relative to the doctor's directory. Standard input is the first, opened for reading. */
#define PROBE_DECOY "home/decoy"
#define PROBE_WORKSPACE "work"
#define PROBE_HIDDEN "hidden" /* these two are in the workspace */
#define PROBE_SOCKET "socket"
#define PROBE_NAME "doctor.invalid"

struct probe_facts {
    uint64_t granted_port, other_port;     /* the doctor listens on both */
    uint64_t pid_namespace, net_namespace; /* the doctor's own, by inode */
};

struct probe {
    const char *name;
    bool required;
    bool (*holds)(const struct probe_facts *facts);
    const char *proved, *failed;
};

extern const struct probe probes[];
extern const size_t n_probes;

/* The inode of /proc/self/ns/KIND, or 0. */
uint64_t probe_namespace(const char *kind);
