#include "gateway/http/inspection.h"

#include "gateway/http/front.h"
#include "gateway/http/pool.h"

void inspection_init(struct inspection *all, uv_loop_t *loop)
{
    tasks_init(&all->tasks, loop);
    TAILQ_INIT(&all->fronts);
    TAILQ_INIT(&all->transits);
    TAILQ_INIT(&all->sites);
    TAILQ_INIT(&all->backs);
}

bool inspection_owes(const struct inspection *all)
{
    return fronts_owe(all) || transits_owe(all) || backs_owe(all);
}
