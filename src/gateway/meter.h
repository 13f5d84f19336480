/* meter: counts the traffic with each host, in a table of fixed size. */
#pragma once

#include "gateway/gateway.h"
#include "policy/decide.h"
#include "proto/traffic.h"

/* The row to add to, which lasts for ever. Never NULL. */
struct traffic *meter_for(const struct net_target *t);

/* Tells the supervisor of the rows that have changed. */
void meter_report(const struct gateway *g);
