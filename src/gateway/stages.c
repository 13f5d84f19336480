/* The stages, in the order in which a request passes them. */
#include "gateway/stage.h"

const struct stage *const stages[] = {
    NULL,
};
