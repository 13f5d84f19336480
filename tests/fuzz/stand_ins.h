#pragma once

/* Defines what the linker's --wrap calls in place of `name`, whose declaration it must match. */
#define STAND_IN(type, name, parameters)                                                                     \
    __typeof__(name) stand_in_##name __asm__("__wrap_" #name);                                               \
    type stand_in_##name parameters
