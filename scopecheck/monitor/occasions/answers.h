/* Answers the checks that a program asks for: the end of a region or a scope, and a profile. */
#pragma once

#include "monitor/check.h"
#include "monitor/occasions/server.h"

static inline bool wants_text(const struct message *message)
{
    return message->kind >= REQUEST_REGION;
}

void answers_give(struct session *session, const struct call_in *call);

/* Says why there will be no check. */
void answers_refuse(const struct call_in *call, const char *why);
