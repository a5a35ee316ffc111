/* Starts an analyser for a program that has no launcher. It stays until the program ends. */
#pragma once

#include "abi/channel.h"

/* Keeps what the analyser will need, before the program can change its directory. */
void analyser_init(void);

/* Makes up a channel and starts its server. One caller at a time, with signals blocked. */
bool analyser_start(struct channel *channel, bool exiting);
