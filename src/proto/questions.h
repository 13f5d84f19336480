/* questions: what a run may be asked, and how its user may answer. Messages carry these numbers. */
#pragma once

enum question {
    QUESTION_READ,    /* a canonical path */
    QUESTION_WRITE,   /* a canonical path */
    QUESTION_CONNECT, /* HOST:PORT */
    QUESTION_DENIALS, /* no subject; answered by the run itself */
    QUESTION_REQUEST, /* see typed_request_parse */

    QUESTION_SEEN_INSIDE = 0x100, /* with READ or WRITE: the asker is inside, and something is there */
    QUESTION_FOR_PROGRAM = 0x200, /* with CONNECT or REQUEST: a line with a program precedes the subject */
};

enum answer { ANSWER_NO, ANSWER_ONCE, ANSWER_RUN, ANSWER_ALWAYS };
