#include "proto/vt_modes.h"

static void note_private_mode(struct vt_modes *m, uint64_t mode, bool on)
{
    if (mode == 47 || mode == 1047 || mode == 1049)
        m->alternate = on;
    else if (mode == 2004)
        m->bracketed_paste = on;
    else if (mode == 6)
        m->origin = on;
    else if (mode == 7)
        m->no_wrap = !on;
    else if (mode == 25)
        m->no_cursor = !on;
}

void vt_modes_note(struct vt_modes *m, struct slice parameters, uint8_t final)
{
    uint64_t values[2] = { 0 }, value;
    struct slice field;

    if ((final == 'h' || final == 'l') && slice_skip(&parameters, "?"))
        while (slice_next_field(&parameters, ';', &field) && slice_to_u64(field, &value))
            note_private_mode(m, value, final == 'h');
    if (final != 'r')
        return;
    for (size_t i = 0; i < COUNT(values) && slice_next_field(&parameters, ';', &field); i++)
        if (field.len > 0 && !(slice_to_u64(field, &values[i]) && values[i] <= UINT16_MAX))
            return;
    m->top = (uint32_t)values[0];
    m->bottom = (uint32_t)values[1];
}
